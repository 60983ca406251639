// A copy of the world's entities, so that scripts read them without asking Python.
//
//   host.mirror.get(id)          {id, type, values, born, moved, hostType}, or undefined
//   host.mirror.pose(entity)     its present {position, rotation} in the world
//   host.mirror.frameOf(id)      the same for an entity or the visitor, by ID

const { vec3, quat, toVec3, toQuat, sum, scaled, length, product, rotate, inverse, about } =
  host.maths;
const { SELF, read: readId } = host.uuid;

// The parent that stands for the visitor, as `VISITOR_ID` does in Python.
const VISITOR = "{ffffffff-ffff-ffff-ffff-ffffffffffff}";
const DEEPEST = 64;
const ORIGIN = { position: vec3(0, 0, 0), rotation: quat(0, 0, 0, 1) };
const entities = new Map();
const children = new Map();
const signals = { addingEntity: host.signal(), deletingEntity: host.signal() };

const get = (id) => entities.get(id) ?? entities.get(readId(id));
const childrenOf = (id) => [...(children.get(id) ?? [])];

function create(id, type, born, hostType) {
  const entity = { id, type, values: Object.create(type.defaults), born, moved: born, hostType };
  entities.set(id, entity);
  return entity;
}

function unlink({ id, values: { parentID } }) {
  const siblings = children.get(parentID);
  if (siblings?.delete(id) && !siblings.size) children.delete(parentID);
}

function write(entity, values) {
  if (values.parentID !== undefined) {
    unlink(entity);
    const parent = values.parentID;
    if (parent) children.set(parent, (children.get(parent) ?? new Set()).add(entity.id));
  }
  Object.assign(entity.values, values);
}

function remove(id) {
  const entity = entities.get(id);
  if (!entity) return;
  unlink(entity);
  entities.delete(id);
  host.emit(signals.deletingEntity, id);
}

host.on("EntitiesChanged", ({ whole, removed, added, edited, moved }) => {
  const kept = whole && new Set(added.map(([id]) => id));
  for (const id of whole ? [...entities.keys()].filter((id) => !kept.has(id)) : removed) remove(id);
  for (const [id, typeName, born, hostType, values] of added) {
    const old = entities.get(id);
    if (old) unlink(old);
    const type = host.properties.typeNamed(typeName) ?? host.properties.typeNamed("Unknown");
    const entity = create(id, type, born, old?.hostType ?? hostType);
    entity.others = old?.others;
    write(entity, values);
    if (!old) host.emit(signals.addingEntity, id);
  }
  for (const edit of edited) {
    const entity = entities.get(edit[0]);
    if (entity) write(entity, edit[1]);
  }
  for (const [id, time] of moved) if (entities.has(id)) entities.get(id).moved = time;
});

const vector = ([x, y, z]) => vec3(x, y, z);
const isZero = ([x, y, z]) => !(x || y || z);
const isMoving = ({ values }) => !(isZero(values.velocity) && isZero(values.angularVelocity));

// How much of a speed is left after some time, and for how many seconds' worth it has acted.
function decay(damping, seconds) {
  const rate = -Math.log(1 - Math.min(Math.max(damping, 0), 1 - 1e-12));
  const left = Math.exp(-rate * seconds);
  return { rate, left, acted: rate > 1e-6 ? (1 - left) / rate : seconds };
}

// The present position, rotation and speeds in the parent's frame, as the scene works them out.
function movement(entity, depth = 0) {
  const { values } = entity;
  const [x, y, z, w] = values.rotation;
  const position = vector(values.position), rotation = toQuat(quat(x, y, z, w));
  const velocity = vector(values.velocity), spin = vector(values.angularVelocity);
  if (!isMoving(entity)) return { position, rotation, velocity, angularVelocity: spin };
  const seconds = Math.max(host.time - entity.moved, 0);
  const { rate, left, acted } = decay(values.damping, seconds);
  const angular = decay(values.angularDamping, seconds), speed = length(spin);
  let pull = vec3(0, 0, 0);
  if (!isZero(values.velocity) && length(vector(values.acceleration)) > 0.01) {
    const parent = frameOf(values.parentID, depth + 1);
    pull = rotate(inverse(parent.rotation), vector(values.acceleration));
  }
  const pulled = rate > 1e-6 ? (seconds - acted) / rate : (seconds * seconds) / 2;
  const turn = about(scaled(spin, speed && 1 / speed), speed * angular.acted);
  return {
    position: sum(position, sum(scaled(velocity, acted), scaled(pull, pulled))),
    rotation: product(turn, rotation),
    velocity: sum(scaled(velocity, left), scaled(pull, acted)),
    angularVelocity: scaled(spin, angular.left),
  };
}

function pose(entity, depth = 0) {
  const own = movement(entity, depth);
  if (!entity.values.parentID) return own;
  const { position, rotation } = frameOf(entity.values.parentID, depth + 1);
  return {
    position: sum(position, rotate(rotation, own.position)),
    rotation: product(rotation, own.rotation),
    velocity: rotate(rotation, own.velocity),
    angularVelocity: rotate(rotation, own.angularVelocity),
  };
}

const myAvatar = () => host.globals.get("MyAvatar").value;

// Scripts have two IDs for the visitor, one of which changes with the session.
function parentNamed(given) {
  const id = readId(given);
  if (!id || entities.has(id)) return id;
  return id === SELF || id === myAvatar().sessionUUID ? VISITOR : id;
}

function frameOf(id, depth = 0) {
  if (entities.has(id)) return depth < DEEPEST ? pose(entities.get(id), depth) : ORIGIN;
  if (id !== VISITOR) return ORIGIN;
  return { position: toVec3(myAvatar().position), rotation: toQuat(myAvatar().orientation) };
}

host.mirror = {
  entities, signals, get, childrenOf, create, write, remove,
  isMoving, movement, pose, frameOf, parentNamed, VISITOR,
};
