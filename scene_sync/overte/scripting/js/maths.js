// Vectors and rotations, as `host.maths`. Angles are in radians. `toVec3` and `toQuat` read
// what a script gives, as loosely as Overte does.

const EPSILON = 1e-6;

// A vector's parts also answer to 0, 1, 2 and to the names of colours.
function withAliases(parts, ...aliases) {
  const prototype = {};
  for (const names of aliases) {
    names.forEach((name, index) => {
      const part = parts[index];
      Object.defineProperty(prototype, name, {
        get: Object.freeze({ get() { return this[part]; } }.get),
        set: Object.freeze({ set(value) { this[part] = value; } }.set),
      });
    });
  }
  return Object.freeze(prototype);
}

const XYZ = ["x", "y", "z"];
const RGB = ["r", "g", "b"];
const CHANNELS = ["red", "green", "blue"];

function Vector(x, y, z) {
  this.x = x;
  this.y = y;
  this.z = z;
}
Vector.prototype = withAliases(XYZ, [0, 1, 2], RGB, CHANNELS);
const COLOUR = withAliases(CHANNELS, [0, 1, 2], RGB, XYZ);

const vec3 = (x, y, z) => new Vector(x, y, z);
const colour = (red, green, blue) => ({ __proto__: COLOUR, red, green, blue });
const quat = (x, y, z, w) => ({ x, y, z, w });

let namedColours = new Map();
host.on("NamedColours", ({ colours }) => (namedColours = new Map(Object.entries(colours))));

function readColourText(text) {
  const [, digits] = /^#([0-9a-f]{3}|[0-9a-f]{6})$/.exec(text) ?? [];
  const pairs = (digits?.length === 3 ? digits.replace(/./g, "$&$&") : digits)?.match(/../g);
  const channels = pairs?.map((pair) => parseInt(pair, 16)) ?? namedColours.get(text);
  return channels && vec3(...channels);
}

// Returns undefined for what is neither a vector nor a colour.
function readVec3(v) {
  if (typeof v === "number") return vec3(v, v, v);
  if (typeof v === "string") return readColourText(v.toLowerCase());
  if (typeof v !== "object" || v === null) return undefined;
  if (Array.isArray(v)) return v.length === 3 ? vec3(+v[0], +v[1], +v[2]) : undefined;
  const x = v.x ?? v.r ?? v.red, y = v.y ?? v.g ?? v.green, z = v.z ?? v.b ?? v.blue;
  // An export has nulls for a colour that is not set, and scripts copy those.
  if ((x ?? y ?? z) === undefined && v.x !== null && v.red !== null) return undefined;
  return vec3(+(x ?? 0), +(y ?? 0), +(z ?? 0));
}

const toVec3 = (v) => readVec3(v) ?? vec3(0, 0, 0);

// Overte normalises a quaternion as it reads it, and takes one with no length as no rotation.
function toQuat(q) {
  const x = +(q?.x ?? 0), y = +(q?.y ?? 0), z = +(q?.z ?? 0), w = +(q?.w ?? 0);
  const size = Math.hypot(x, y, z, w);
  return size > EPSILON ? quat(x / size, y / size, z / size, w / size) : quat(0, 0, 0, 1);
}

// Returns undefined for what is not a quaternion, such as three angles.
function readQuat(q) {
  if (Array.isArray(q)) return q.length === 4 ? toQuat(quat(...q)) : undefined;
  return q?.w === undefined ? undefined : toQuat(q);
}

const sum = (a, b) => vec3(a.x + b.x, a.y + b.y, a.z + b.z);
const subtract = (a, b) => vec3(a.x - b.x, a.y - b.y, a.z - b.z);
const times = (a, b) => vec3(a.x * b.x, a.y * b.y, a.z * b.z);
const scaled = (v, factor) => vec3(v.x * factor, v.y * factor, v.z * factor);
const dot = (a, b) => a.x * b.x + a.y * b.y + a.z * b.z;
const cross = (a, b) => vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
const length = (v) => Math.hypot(v.x, v.y, v.z);
const unit = (v) => scaled(v, 1 / length(v));
const clamped = (cosine) => Math.min(Math.max(cosine, -1), 1);
const angleBetween = (a, b) => Math.acos(clamped(dot(unit(a), unit(b))));
const tidy = (number) => (Math.abs(number) < EPSILON ? 0 : number);

const inverse = (q) => quat(-q.x, -q.y, -q.z, q.w);
const quatDot = (a, b) => dot(a, b) + a.w * b.w;

function product(a, b) {
  return quat(
    a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
    a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
    a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x,
    a.w * b.w - dot(a, b),
  );
}

function rotate(q, v) {
  const x = 2 * (q.y * v.z - q.z * v.y), y = 2 * (q.z * v.x - q.x * v.z);
  const z = 2 * (q.x * v.y - q.y * v.x);
  return vec3(
    v.x + q.w * x + q.y * z - q.z * y,
    v.y + q.w * y + q.z * x - q.x * z,
    v.z + q.w * z + q.x * y - q.y * x,
  );
}

function about(axis, radians) {
  const sine = Math.sin(radians / 2);
  return quat(axis.x * sine, axis.y * sine, axis.z * sine, Math.cos(radians / 2));
}

const X = vec3(1, 0, 0), Y = vec3(0, 1, 0), Z = vec3(0, 0, 1), FRONT = vec3(0, 0, -1);

// Pitch is applied first, then yaw, then roll, each about the fixed axes.
const fromEuler = (v) => product(about(Z, v.z), product(about(Y, v.y), about(X, v.x)));

function toEuler({ x, y, z, w }) {
  const sine = 2 * (w * y - x * z);
  if (Math.abs(sine) > 1 - EPSILON) {
    // At a pole, pitch and roll are the same turn.
    const roll = Math.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z));
    return vec3(0, (Math.sign(sine) * Math.PI) / 2, roll);
  }
  const pitch = Math.atan2(y * z + x * w, 0.5 - (x * x + y * y));
  const roll = Math.atan2(x * y + z * w, 0.5 - (y * y + z * z));
  if (Math.abs(roll) <= Math.PI / 2) return vec3(pitch, Math.asin(sine), roll);
  // Overte prefers a yaw of more than 90° to a roll of more than 90°.
  const opposite = (angle) => (angle < 0 ? angle + Math.PI : angle - Math.PI);
  return vec3(opposite(pitch), opposite(-Math.asin(sine)), opposite(roll));
}

function rotationBetween(a, b) {
  const angle = angleBetween(a, b);
  if (!(angle > EPSILON)) return quat(0, 0, 0, 1);
  const axes = [b, X, Y].map((other) => cross(unit(a), unit(other)));
  return about(unit(axes.find((axis) => length(axis) > EPSILON)), angle);
}

// The rotation whose -Z is `forward`, and whose +Y is as near to `up` as it can be.
function looking(forward, up) {
  const turn = rotationBetween(FRONT, forward);
  const right = unit(cross(forward, up));
  const roll = Math.atan2(dot(right, rotate(turn, Y)), dot(right, rotate(turn, X)));
  return product(turn, about(Z, roll));
}

const upright = (forward) => looking(forward, Math.abs(unit(forward).y) > 0.9999991 ? X : Y);

function slerp(a, b, part, shortest = true) {
  const side = shortest && quatDot(a, b) < 0 ? -1 : 1;
  const angle = Math.acos(clamped(side * quatDot(a, b)));
  const weight = (t) => (angle < EPSILON ? t : Math.sin(t * angle) / Math.sin(angle));
  const s = weight(1 - part), t = side * weight(part);
  return quat(a.x * s + b.x * t, a.y * s + b.y * t, a.z * s + b.z * t, a.w * s + b.w * t);
}

function fromPolar(polar, azimuth) {
  const { x, y, z } = azimuth === undefined ? toVec3(polar) : vec3(polar, azimuth, 1);
  const level = Math.cos(x);
  return scaled(vec3(tidy(level * Math.sin(y)), tidy(-Math.sin(x)), tidy(level * Math.cos(y))), z);
}

function toPolar(v) {
  const radius = length(v);
  if (radius < EPSILON) return vec3(0, 0, 0);
  return vec3(tidy(Math.asin(clamped(-v.y / radius))), tidy(Math.atan2(v.x, v.z)), radius);
}

host.maths = {
  readVec3, readQuat,
  vec3, colour, quat, toVec3, toQuat, sum, subtract, times, scaled, dot, cross, length, unit,
  clamped, angleBetween, inverse, quatDot, product, rotate, about, fromEuler, toEuler,
  rotationBetween, looking, upright, slerp, fromPolar, toPolar, X, Y, Z, FRONT,
};
