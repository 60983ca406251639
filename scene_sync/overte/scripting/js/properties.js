// Converts an entity's properties between what scripts see and what the mirror keeps, which is
// what Python reads: flat names, with vectors as arrays.

const { vec3, colour, quat, readVec3, readQuat } = host.maths;
const { NONE, read: readId } = host.uuid;

const FLAGS = new Map([["true", true], ["1", true], ["false", false], ["0", false], ["", false]]);

const same = (value) => value;
const toText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
const parts = (v) => v && [v.x, v.y, v.z];
const ifWhole = (list) => (list?.includes(undefined) ? undefined : list);

function toFlag(value) {
  if (typeof value === "string") return FLAGS.get(value.toLowerCase());
  return typeof value === "object" ? undefined : Boolean(value);
}

// NaN is a value: it means that a property is not set.
function toNumber(value) {
  if (typeof value === "number") return value;
  return value === "" || typeof value === "object" || Number.isNaN(+value) ? undefined : +value;
}

function toWhole(value) {
  const number = toNumber(value);
  return Number.isFinite(number) ? Math.round(number) : undefined;
}

function toPair(v) {
  if (typeof v === "number") return [v, v];
  const x = v.x ?? v.u ?? v[0], y = v.y ?? v.v ?? v[1];
  return typeof v === "object" && (x ?? y) !== undefined ? [+(x ?? 0), +(y ?? 0)] : undefined;
}

function toColour(value) {
  const isOpaque = Array.isArray(value) && value.length === 4 && [1, 255].includes(value[3]);
  const channels = parts(readVec3(isOpaque ? value.slice(0, 3) : value));
  return ifWhole(channels?.map(toWhole))?.map((channel) => channel & 255);
}

function toRotation(value) {
  const q = readQuat(value);
  return q && [q.x, q.y, q.z, q.w];
}

// For each encoding, how a script's value is kept and how it is given back. A value of the wrong
// form is kept as undefined.
const CODECS = {
  bool: [toFlag, same],
  f32: [toNumber, same],
  string: [(value) => toText(value).toWellFormed(), same],
  enum: [(value) => toText(value).toLowerCase().toWellFormed(), same],
  uuid: [readId, same],
  vec2: [toPair, ([x, y]) => ({ x, y })],
  vec3: [(value) => parts(readVec3(value)), ([x, y, z]) => vec3(x, y, z)],
  color: [toColour, (rgb) => colour(...rgb)],
  quat: [toRotation, (q) => quat(...q)],
  rect: [
    (rect) => ifWhole([rect.x ?? 0, rect.y ?? 0, rect.width, rect.height].map(toWhole)),
    ([x, y, width, height]) => ({ x, y, width, height }),
  ],
};
for (const whole of ["u8", "u16", "u32", "u64"]) CODECS[whole] = [toWhole, same];
for (const [encoding, [keep, give]] of Object.entries(CODECS)) {
  const keepAll = (list) => ifWhole(Array.from(list, keep).filter((item) => item !== null));
  CODECS[`${encoding}[]`] = [
    (list) => (Array.isArray(list) ? keepAll(list) : undefined),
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
  const keep = (name, value) => {
    if (value === undefined) host.command("UnusableProperty", { name });
    else values[name] = value;
  };
  const take = (name, value) => {
    if (value === undefined) return;
    const encoding = type.encodings.get(name);
    if (!encoding) others.set(name, host.copy(typeof value === "function" ? null : value));
    else if (value !== null || encoding === "uuid") keep(name, CODECS[encoding][0](value));
  };
  for (const [name, value] of Object.entries(given)) {
    if (!type.groups.has(name)) take(name, value);
    else if (typeof (value ?? {}) !== "object") host.command("UnusableProperty", { name });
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
