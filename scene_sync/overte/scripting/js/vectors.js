// `Vec3` and `Quat`. Angles are in degrees, except where Overte has radians: the polar form,
// `Vec3.getAngle` and `Quat.angle`.

const {
  vec3, quat, toVec3, toQuat, sum, subtract, times, scaled, dot, cross, length, unit,
  clamped, angleBetween, inverse, quatDot, product, rotate, about, fromEuler, toEuler,
  rotationBetween, looking, upright, slerp, fromPolar, toPolar, X, Y, Z, FRONT,
} = host.maths;
const DEGREE = Math.PI / 180;

// Wraps a function so that its first arguments are read by the given readers.
function taking(method, first, second = (same) => same, third = (same) => same) {
  return (a, b, c) => method(first(a), second(b), third(c));
}

// Each read of a constant gives a new object, so no script can spoil it for another.
function constants(members, make, values) {
  for (const [name, parts] of Object.entries(values)) {
    Object.defineProperty(members, name, { get: () => make(...parts), enumerable: true });
  }
  return members;
}

const V = toVec3, Q = toQuat, HALF_ROOT = Math.SQRT1_2, THIRD_ROOT = Math.sqrt(1 / 3);
const FLOAT_MAX = 3.4028234663852886e38;

const Vec3 = constants({
  sum: taking(sum, V, V),
  subtract: taking(subtract, V, V),
  multiply: (a, b) => (typeof a === "object" ? scaled(V(a), +b) : scaled(V(b), +a)),
  multiplyVbyV: taking(times, V, V),
  multiplyQbyV: taking(rotate, Q, V),
  dot: taking(dot, V, V),
  cross: taking(cross, V, V),
  length: taking(length, V),
  distance: taking((a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z), V, V),
  normalize: taking(unit, V),
  mix: taking((a, b, part) => sum(a, scaled(subtract(b, a), part)), V, V),
  reflect: taking((v, normal) => subtract(v, scaled(normal, 2 * dot(normal, v))), V, V),
  getAngle: taking(angleBetween, V, V),
  orientedAngle: taking(
    (a, b, up) => ((dot(up, cross(a, b)) < 0 ? -1 : 1) * angleBetween(a, b)) / DEGREE, V, V, V),
  equal: taking((a, b) => a.x === b.x && a.y === b.y && a.z === b.z, V, V),
  withinEpsilon: taking((a, b, most) => length(subtract(a, b)) <= Math.abs(most), V, V),
  toPolar: taking(toPolar, V),
  fromPolar,
  print: (label, v) => host.print(label, JSON.stringify(V(v))),
}, vec3, {
  UNIT_X: [1, 0, 0], UNIT_Y: [0, 1, 0], UNIT_Z: [0, 0, 1],
  UNIT_NEG_X: [-1, 0, 0], UNIT_NEG_Y: [0, -1, 0], UNIT_NEG_Z: [0, 0, -1],
  UNIT_XY: [HALF_ROOT, HALF_ROOT, 0], UNIT_XZ: [HALF_ROOT, 0, HALF_ROOT],
  UNIT_YZ: [0, HALF_ROOT, HALF_ROOT], UNIT_XYZ: [THIRD_ROOT, THIRD_ROOT, THIRD_ROOT],
  FLOAT_MAX: [FLOAT_MAX, FLOAT_MAX, FLOAT_MAX], FLOAT_MIN: [-FLOAT_MAX, -FLOAT_MAX, -FLOAT_MAX],
  ZERO: [0, 0, 0], ONE: [1, 1, 1], TWO: [2, 2, 2], HALF: [0.5, 0.5, 0.5],
  RIGHT: [1, 0, 0], UP: [0, 1, 0], FRONT: [0, 0, -1],
});

const Quat = constants({
  multiply: taking(product, Q, Q),
  normalize: (q) => Q(q),
  inverse: taking(inverse, Q),
  conjugate: taking(inverse, Q),
  dot: taking(quatDot, Q, Q),
  equal: taking((a, b) => Vec3.equal(a, b) && a.w === b.w, Q, Q),
  fromVec3Radians: taking(fromEuler, V),
  fromVec3Degrees: (v) => fromEuler(scaled(V(v), DEGREE)),
  fromPitchYawRollRadians: (pitch, yaw, roll) => fromEuler(vec3(pitch, yaw, roll)),
  fromPitchYawRollDegrees: (pitch, yaw, roll) => fromEuler(scaled(vec3(pitch, yaw, roll), DEGREE)),
  safeEulerAngles: (q) => scaled(toEuler(Q(q)), 1 / DEGREE),
  angleAxis: (degrees, axis) => about(V(axis), degrees * DEGREE),
  angle: (q) => 2 * Math.acos(clamped(Q(q).w)),
  axis: taking((q) => (length(q) > 0 ? unit(q) : vec3(0, 0, 1)), Q),
  getForward: (q) => rotate(Q(q), FRONT),
  getFront: (q) => rotate(Q(q), FRONT),
  getRight: (q) => rotate(Q(q), X),
  getUp: (q) => rotate(Q(q), Y),
  rotationBetween: taking(rotationBetween, V, V),
  lookAt: taking((eye, target, up) => looking(subtract(target, eye), up), V, V, V),
  lookAtSimple: taking((eye, target) => upright(subtract(target, eye)), V, V),
  mix: taking(slerp, Q, Q),
  slerp: taking(slerp, Q, Q),
  squad(a, b, c, d, part) {
    const outer = slerp(Q(a), Q(b), part, false), inner = slerp(Q(c), Q(d), part, false);
    return slerp(outer, inner, 2 * (1 - part) * part, false);
  },
  cancelOutRoll: (q) => upright(rotate(Q(q), FRONT)),
  cancelOutRollAndPitch(q) {
    const back = rotate(Q(q), Z);
    return about(Y, Math.atan2(back.x, back.z));
  },
  print: (label, q, asDegrees) =>
    host.print(label, JSON.stringify(asDegrees ? Quat.safeEulerAngles(q) : Q(q))),
}, quat, { IDENTITY: [0, 0, 0, 1] });

host.define("Vec3", Vec3);
host.define("Quat", Quat);
