// `MyAvatar` and `Camera`, over a copy of the visitor that Python keeps up to date.

const HIPS_HEIGHT = 1.0;
const HEIGHT = 1.8;
const SELF = "{00000000-0000-0000-0000-000000000001}";
// The joints that scripts ask for, each at rest relative to the hips. The body faces -Z.
const JOINTS = {
  Hips: [0, 0, 0],
  Spine: [0, 0.1, 0],
  Spine1: [0, 0.2, 0],
  Spine2: [0, 0.35, 0],
  Neck: [0, 0.52, 0],
  Head: [0, 0.6, 0],
  LeftHand: [-0.25, -0.1, 0],
  RightHand: [0.25, -0.1, 0],
  LeftFoot: [-0.1, -0.92, 0],
  RightFoot: [0.1, -0.92, 0],
};
const JOINT_NAMES = Object.keys(JOINTS);

const visitor = (host.visitor = {
  position: [0, 0, 0],
  orientation: [0, 0, 0, 1],
  velocity: [0, 0, 0],
  eyes: [0, 0, 0],
  view: [0, 0, 0, 1],
  session: SELF,
});
let gravity = -5;

const vector = (host.vectorOf = ([x, y, z]) => ({ x, y, z }));
const quaternion = (host.quaternionOf = ([x, y, z, w]) => ({ x, y, z, w }));
// A part that is left out is 0. With none at all they are NaN, which Python reports.
function numbers(value, names) {
  if (typeof value === "number") return [...names].map(() => value);
  const parts = [...names].map((name, i) => value[name] ?? value[i]);
  const absent = parts.some((part) => part !== undefined) ? 0 : NaN;
  return parts.map((part) => Number(part ?? absent));
}
const raised = ([x, y, z], height) => [x, y + height, z];
host.distanceTo = (point, other) => Math.hypot(...numbers(other, "xyz").map((n, i) => n - point[i]));

host.on("Visitor", (event) => {
  const before = { ...visitor };
  Object.assign(visitor, event);
  host.visitorChanged(before);
});

// Scripts see the move at once. Python's next report puts right whatever it refused.
function move({ position, orientation, velocity, seated }) {
  const given = {};
  if (position) given.position = numbers(position, "xyz");
  if (orientation) given.orientation = numbers(orientation, "xyzw");
  if (velocity) given.velocity = numbers(velocity, "xyz");
  if (seated !== undefined) given.seated = seated;
  host.command("Move", given);
  if (Object.values(given).flat().every((n) => Math.abs(n) <= 1e7)) Object.assign(visitor, given);
}

const jointAtRest = (joint) => JOINTS[JOINT_NAMES[joint] ?? joint] ?? JOINTS.Hips;

function jointPosition(joint) {
  const [across, up] = jointAtRest(joint);
  const [[x, y, z], [, sine, , cosine]] = [visitor.position, visitor.orientation];
  return { x: x + across * (1 - 2 * sine * sine), y: y + up, z: z - across * 2 * sine * cosine };
}

host.define("MyAvatar", {
  SELF_ID: SELF,
  scale: 1,
  sensorToWorldScale: 1,
  get sessionUUID() { return visitor.session; },
  get displayName() { return visitor.name; },
  get sessionDisplayName() { return visitor.name; },
  get position() { return vector(visitor.position); },
  set position(position) { move({ position }); },
  get feetPosition() { return vector(raised(visitor.position, -HIPS_HEIGHT)); },
  set feetPosition(feet) { move({ position: raised(numbers(feet, "xyz"), HIPS_HEIGHT) }); },
  get orientation() { return quaternion(visitor.orientation); },
  set orientation(orientation) { move({ orientation }); },
  get headOrientation() { return quaternion(visitor.view); },
  get velocity() { return vector(visitor.velocity); },
  set velocity(velocity) { move({ velocity }); },
  // The visitor is never spun. Scripts set this only to stop a spin.
  get angularVelocity() { return vector([0, 0, 0]); },
  set angularVelocity(spin) {
    if (numbers(spin, "xyz").some(Boolean)) host.missing("MyAvatar.angularVelocity");
  },

  goToLocation: (position, turns, orientation) => move({ position, orientation: turns && orientation }),
  goToFeetLocation(feet, turns, orientation) {
    move({ position: raised(numbers(feet, "xyz"), HIPS_HEIGHT), orientation: turns && orientation });
  },
  beginSit: (position, orientation) => move({ position, orientation, seated: true }),
  endSit(position, orientation) {
    if (visitor.seated) move({ position, orientation, seated: false });
  },
  isSeated: () => Boolean(visitor.seated),
  getGravity: () => gravity,
  setGravity(value) {
    host.command("Gravity", { value: Number(value) });
    if (Number.isFinite(Number(value))) gravity = Number(value);
  },

  getHeight: () => HEIGHT,
  getEyeHeight: () => HEIGHT - 0.1,
  getEyePosition: () => vector(visitor.eyes),
  getHeadPosition: () => vector(visitor.eyes),
  getDominantHand: () => "right",
  getJointNames: () => [...JOINT_NAMES],
  getJointIndex: (name) => JOINT_NAMES.indexOf(name),
  getJointPosition: jointPosition,
  getAbsoluteDefaultJointTranslationInObjectFrame: (joint) => vector(jointAtRest(joint)),

  // None of these ever happens here.
  scaleChanged: host.signal(),
  onLoadComplete: host.signal(),
  skeletonModelURLChanged: host.signal(),
  wentAway: host.signal(),
  wentActive: host.signal(),
});

// The view is always the visitor's own.
host.define("Camera", {
  get mode() { return "first person look at"; },
  set mode(mode) {
    if (!String(mode).startsWith("first person")) host.missing("Camera.mode");
  },
  get cameraEntity() { return "{00000000-0000-0000-0000-000000000000}"; },
  get position() { return vector(visitor.eyes); },
  get orientation() { return quaternion(visitor.view); },
  getPosition: () => vector(visitor.eyes),
  getOrientation: () => quaternion(visitor.view),
  modeUpdated: host.signal(),
});
