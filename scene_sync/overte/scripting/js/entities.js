// `Entities`. A change is made in the mirror at once, and Python is asked to make it too.

const { vec3, toVec3, toQuat, readVec3, readQuat } = host.maths;
const { sum, subtract, product, rotate, inverse } = host.maths;
const { NONE, SELF, generate } = host.uuid;
const { typeNamed, split, read } = host.properties;
const { mirror } = host;
const { get, pose, movement, frameOf, parentNamed, childrenOf, VISITOR } = mirror;

// What scripts give in the world's frame, and its name in the parent's.
const LOCAL_NAMES = {
  position: "localPosition",
  rotation: "localRotation",
  velocity: "localVelocity",
  angularVelocity: "localAngularVelocity",
};
const MOVEMENT = [...Object.keys(LOCAL_NAMES), "acceleration", "damping", "angularDamping"];
const COLLISION_GROUPS = ["dynamic", "static", "kinematic", "myAvatar", "otherAvatar"];

const intoFrame = {
  position: (frame, v) => rotate(inverse(frame.rotation), subtract(toVec3(v), frame.position)),
  rotation: (frame, q) => product(inverse(frame.rotation), toQuat(q)),
  velocity: (frame, v) => rotate(inverse(frame.rotation), toVec3(v)),
};
const outOfFrame = {
  position: (frame, v) => sum(frame.position, rotate(frame.rotation, toVec3(v))),
  rotation: (frame, q) => product(frame.rotation, toQuat(q)),
  velocity: (frame, v) => rotate(frame.rotation, toVec3(v)),
};
intoFrame.angularVelocity = intoFrame.velocity;
outOfFrame.angularVelocity = outOfFrame.velocity;

const sessionID = () => host.uuid.read(host.globals.get("MyAvatar").value.sessionUUID) ?? SELF;
const publicID = (id) => (id === VISITOR ? sessionID() : (id ?? NONE));

// The properties that are worked out from others.
const DERIVED = new Map(Object.entries({
  id: (entity) => entity.id,
  type: (entity) => entity.type.name,
  parentID: (entity) => publicID(entity.values.parentID),
  age: (entity) => host.time - entity.born,
  created: (entity) => Math.round(Date.now() * 1e3 - (host.time - entity.born) * 1e6),
  boundingBox: mirror.boundingBox,
  localDimensions: (entity) => read(entity, "dimensions"),
  // A model's own size is not known here. With this answer, fitting it to that changes nothing.
  naturalDimensions: (entity) =>
    entity.type.name === "Model" ? read(entity, "dimensions") : vec3(1, 1, 1),
  entityHostType: (entity) => entity.hostType,
  localEntity: (entity) => entity.hostType === "local",
  avatarEntity: (entity) => entity.hostType === "avatar",
  clientOnly: (entity) => entity.hostType === "avatar",
  owningAvatarID: (entity) => (entity.hostType === "avatar" && entity.ours ? sessionID() : NONE),
  collidesWith: ({ values }) =>
    COLLISION_GROUPS.filter((_, bit) => values.collisionMask & (1 << bit)).join(","),
}));
for (const [name, local] of Object.entries(LOCAL_NAMES)) {
  DERIVED.set(name, (entity) => pose(entity)[name]);
  DERIVED.set(local, (entity) => movement(entity)[name]);
}

function allNames({ type, others }) {
  const names = [...type.encodings.keys(), ...(others?.keys() ?? [])];
  return new Set([...DERIVED.keys(), ...names.map((name) => name.split(".")[0])]);
}

function getEntityProperties(id, wanted) {
  const entity = get(id), properties = {};
  if (!entity) return properties;
  const names = typeof wanted === "string" ? [wanted] : Array.isArray(wanted) ? wanted : [];
  for (const name of names.length ? ["id", "type", ...names] : allNames(entity)) {
    const value = DERIVED.has(name) ? DERIVED.get(name)(entity) : read(entity, name);
    if (value === undefined) continue;
    const [group, member] = name.split(".");
    if (member) (properties[group] ??= {})[member] = value;
    else properties[name] = value;
  }
  return properties;
}

// Returns what a script gave under the mirror's names, and in the parent's frame.
function inOwnTerms(given, entity, isNew) {
  const own = { ...given };
  const reparented = own.parentID !== undefined;
  if (reparented) own.parentID = parentNamed(own.parentID);
  const parent = reparented ? own.parentID : entity.values.parentID;
  // An entity that changes its parent stays where it is in the world.
  const before = !isNew && parent !== entity.values.parentID ? pose(entity) : {};
  for (const [name, local] of Object.entries(LOCAL_NAMES)) {
    const inWorld = own[name] ?? before[name];
    // What cannot be read is passed on as it is, for `split` to report.
    const readable = parent && (name === "rotation" ? readQuat : readVec3)(inWorld);
    own[name] = own[local] ?? (readable ? intoFrame[name](frameOf(parent), readable) : inWorld);
  }
  // Any change of movement starts it afresh, from where the entity has got to.
  if (mirror.isMoving(entity) && MOVEMENT.some((name) => own[name] !== undefined)) {
    for (const [name, value] of Object.entries(movement(entity))) own[name] ??= value;
  }
  own.dimensions = own.localDimensions ?? own.dimensions;
  own.collisionless ??= own.ignoreForCollisions;
  // As in Overte, a local entity is never solid, and nothing that the visitor carries stops them.
  if (entity.hostType === "local" || parent === VISITOR) own.collisionless = true;
  if (typeof own.collidesWith === "string") {
    const bits = COLLISION_GROUPS.map((name, bit) => own.collidesWith.includes(name) << bit);
    own.collisionMask ??= bits.reduce((a, b) => a | b);
  }
  if (own.faceCamera === true && entity.type.name !== "PolyLine") own.billboardMode ??= "full";
  return own;
}

function change(entity, { values, others }) {
  if (MOVEMENT.some((name) => name in values)) entity.moved = host.time;
  mirror.write(entity, values);
  for (const [name, value] of others) {
    if (!DERIVED.has(name)) (entity.others ??= new Map()).set(name, value);
  }
}

function hostTypeOf(given, asked) {
  if (typeof asked === "boolean") return asked ? "avatar" : "domain";
  const named = asked ?? given.entityHostType;
  return named === "local" || named === "avatar" ? named : "domain";
}

function addEntity(given, asked) {
  const type = typeNamed(given?.type);
  if (!type || type.name === "Unknown") return NONE;
  const hostType = hostTypeOf(given, asked);
  const parsed = split(type, inOwnTerms(given, { type, values: type.defaults, hostType }, true));
  let id = generate();
  while (get(id)) id = generate(); // a script that has started again draws the same numbers
  const entity = mirror.create(id, type, host.time, hostType);
  entity.ours = true;
  change(entity, parsed);
  host.command("AddEntity", { id, type: type.name, values: parsed.values });
  host.emit(mirror.signals.addingEntity, id);
  return id;
}

function editEntity(id, given) {
  const entity = get(id);
  if (!entity) return NONE;
  const parsed = split(entity.type, inOwnTerms(given, entity, false));
  if (entity.values.locked && entity.hostType === "domain") {
    if (parsed.values.locked !== false) return NONE;
    parsed.values = { locked: false };
  }
  change(entity, parsed);
  host.command("EditEntity", { id: entity.id, values: parsed.values });
  return entity.id;
}

function deleteEntity(id) {
  const entity = get(id);
  if (!entity || (entity.values.locked && entity.hostType === "domain")) return;
  const family = new Set([entity.id]);
  for (const member of family) childrenOf(member).forEach((child) => family.add(child));
  family.forEach(mirror.remove);
  host.command("DeleteEntity", { id: entity.id });
}

function cloneEntity(id) {
  const original = getEntityProperties(id);
  if (!original.cloneable) return NONE;
  const { position, rotation, velocity, angularVelocity } = original;
  return addEntity({
    ...original,
    name: `${original.name}-clone-${original.id}`,
    parentID: null,
    localPosition: position,
    localRotation: rotation,
    localVelocity: velocity,
    localAngularVelocity: angularVelocity,
    lifetime: original.cloneLifetime,
    locked: false,
    cloneable: false,
    cloneOriginID: original.id,
  }, original.entityHostType);
}

// As in Overte, a method's parameters arrive as a list of strings.
function callEntityMethod(id, method, parameters) {
  const entity = get(id);
  const texts = Array.isArray(parameters) ? Array.from(parameters, String) : [];
  if (entity) host.callMethod(entity.id, String(method), entity.id, texts);
}

function isChildOfParent(child, parent) {
  const ancestors = new Set();
  let id = get(child)?.values.parentID;
  for (; id && !ancestors.has(id); id = get(id)?.values.parentID) ancestors.add(id);
  return ancestors.has(parentNamed(parent));
}

const Entities = {
  ...host.entitySearch,
  ...mirror.signals,
  getEntityProperties,
  getMultipleEntityProperties: (ids, wanted) =>
    Array.from(ids).filter(get).map((id) => getEntityProperties(id, wanted)),
  getEntityType: (id) => get(id)?.type.name ?? "",
  isAddedEntity: (id) => Boolean(get(id)),
  isLoaded: (id) => Boolean(get(id)),
  addEntity,
  editEntity,
  deleteEntity,
  cloneEntity,
  callEntityMethod,
  // Only this visitor's client can be reached from here.
  callEntityClientMethod(client, id, method, parameters) {
    if (parentNamed(client) === VISITOR) callEntityMethod(id, method, parameters);
  },
  getChildrenIDs: (id) => childrenOf(parentNamed(id)),
  getChildrenIDsOfJoint: (id, joint) =>
    childrenOf(parentNamed(id))
      .filter((child) => get(child).values.parentJointIndex === (joint & 65535)),
  isChildOfParent,
  getNestableType: (id) =>
    get(id) ? "entity" : parentNamed(id) === VISITOR ? "avatar" : "unknown",
  canRez: () => true,
  canRezTmp: () => true,
  canRezAvatarEntities: () => true,
  canAdjustLocks: () => false,
  canWriteAssets: () => false,
  canReplaceContent: () => false,
  canGetAndSetPrivateUserData: () => false,
  worldToLocalDimensions: (size) => toVec3(size),
  localToWorldDimensions: (size) => toVec3(size),
};
for (const [name, local] of Object.entries(LOCAL_NAMES)) {
  const what = local.replace("local", "");
  const converting = (convert) => (value, id) => convert(frameOf(parentNamed(id)), value);
  Entities[`worldToLocal${what}`] = converting(intoFrame[name]);
  Entities[`localToWorld${what}`] = converting(outOfFrame[name]);
}

host.define("Entities", Entities);
