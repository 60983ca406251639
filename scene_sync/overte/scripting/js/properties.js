// Converts an entity's properties between what scripts see and what the mirror keeps, which is
// what Python reads: flat names, with vectors as arrays.

const { vec3, colour, quat, toVec3, toQuat } = host.maths;
const { NONE, read: readId } = host.uuid;

const same = (value) => value;
const toText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
const toWhole = (value) => Math.round(Number(value)) || 0;
const parts = ({ x, y, z }) => [x, y, z];

function toPair(v) {
  return typeof v === "number" ? [v, v] : [+(v.x ?? v.u ?? v[0] ?? 0), +(v.y ?? v.v ?? v[1] ?? 0)];
}

// For each encoding, how a script's value is kept and how it is given back.
const CODECS = {
  bool: [(value) => Boolean(value) && value !== "false" && value !== "0", same],
  f32: [Number, same],
  string: [(value) => toText(value).toWellFormed(), same],
  enum: [(value) => toText(value).toLowerCase().toWellFormed(), same],
  uuid: [readId, same],
  vec2: [toPair, ([x, y]) => ({ x, y })],
  vec3: [(value) => parts(toVec3(value)), ([x, y, z]) => vec3(x, y, z)],
  color: [(value) => parts(toVec3(value)).map((c) => toWhole(c) & 255), (rgb) => colour(...rgb)],
  quat: [(value) => Object.values(toQuat(value)), (q) => quat(...q)],
  rect: [
    (rect) => [rect.x, rect.y, rect.width, rect.height].map(toWhole),
    ([x, y, width, height]) => ({ x, y, width, height }),
  ],
};
for (const whole of ["u8", "u16", "u32", "u64"]) CODECS[whole] = [toWhole, same];
for (const [encoding, [keep, give]] of Object.entries(CODECS)) {
  CODECS[`${encoding}[]`] = [
    (list) => (Array.isArray(list) ? Array.from(list, keep).filter((item) => item !== null) : []),
    (list) => list.map(give),
  ];
}

// By type: its properties' encodings and defaults, and the members of each of its groups.
const types = new Map();

host.on("EntityTypes", (event) => {
  for (const [name, { encodings, defaults }] of Object.entries(event.types)) {
    const type = { name, encodings: new Map(Object.entries(encodings)), defaults };
    type.groups = Map.groupBy(
      Object.keys(encodings).filter((key) => key.includes(".")),
      (key) => key.split(".")[0],
    );
    types.set(name.toLowerCase(), type);
  }
});

const typeNamed = (name) => types.get(String(name).toLowerCase());

// Splits what a script gives into the values that Python acts on, and the rest.
function split(type, given) {
  const values = {}, others = new Map();
  const take = (name, value) => {
    if (value === undefined) return;
    const encoding = type.encodings.get(name);
    if (!encoding) others.set(name, host.copy(typeof value === "function" ? null : value));
    else if (value !== null || encoding === "uuid") values[name] = CODECS[encoding][0](value);
  };
  for (const [name, value] of Object.entries(given)) {
    if (!type.groups.has(name)) take(name, value);
    else for (const [member, each] of Object.entries(value ?? {})) take(`${name}.${member}`, each);
  }
  return { values, others };
}

// One property or group of an entity, as a new object. It is undefined if the entity has none.
function read(entity, name) {
  const { encodings, groups } = entity.type;
  if (groups.has(name)) {
    const members = groups.get(name).map((key) => [key.slice(name.length + 1), read(entity, key)]);
    return Object.fromEntries(members);
  }
  const encoding = encodings.get(name), value = entity.values[name];
  if (!encoding) return host.copy(entity.others?.get(name));
  if (value === null) return { uuid: NONE, f32: NaN }[encoding] ?? vec3(NaN, NaN, NaN);
  if (name === "shape") return value.charAt(0).toUpperCase() + value.slice(1);
  return CODECS[encoding][1](value);
}

host.properties = { typeNamed, split, read };
