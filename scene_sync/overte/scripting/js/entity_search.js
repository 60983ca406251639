// The functions of `Entities` that find entities. Each entity counts as its box, or a sphere as
// its ellipsoid for rays; no model's triangles are known here.

const { vec3, toVec3, sum, subtract, times, scaled, dot, length, unit, rotate, inverse, X, Y, Z } =
  host.maths;
const { entities, pose } = host.mirror;

const AXES = ["x", "y", "z"];
const FACES = AXES.map((axis) => axis.toUpperCase()).map((a) => [`MIN_${a}_FACE`, `MAX_${a}_FACE`]);
const UNPICKABLE = new Set(["Zone", "Light", "ParticleEffect", "Sound", "Empty"]);
const absolute = (v) => vec3(Math.abs(v.x), Math.abs(v.y), Math.abs(v.z));

function boxOf(entity) {
  const { position, rotation } = pose(entity);
  const size = vec3(...entity.values.dimensions);
  const shift = times(size, vec3(...entity.values.registrationPoint.map((part) => 0.5 - part)));
  return { centre: sum(position, rotate(rotation, shift)), rotation, half: scaled(size, 0.5) };
}

function boundingBox(entity) {
  const { centre, rotation, half } = boxOf(entity);
  const reach = [X, Y, Z].map((axis) => absolute(rotate(rotation, times(axis, half)))).reduce(sum);
  const [brn, tfl] = [subtract(centre, reach), sum(centre, reach)];
  return { brn, tfl, center: centre, dimensions: scaled(reach, 2) };
}

// A quick test that rules out most entities without working out their boxes.
function isOutOfReach({ values }, { x, y, z }, radius) {
  const p = values.position, size = values.dimensions, v = values.velocity;
  if (values.parentID || v[0] || v[1] || v[2]) return false;
  const reach = radius + size[0] + size[1] + size[2];
  return Math.abs(p[0] - x) > reach || Math.abs(p[2] - z) > reach || Math.abs(p[1] - y) > reach;
}

// The same for a line through `origin`.
function isOffLine({ values }, origin, direction) {
  const p = values.position, size = values.dimensions, v = values.velocity;
  if (values.parentID || v[0] || v[1] || v[2]) return false;
  const x = p[0] - origin.x, y = p[1] - origin.y, z = p[2] - origin.z;
  const along = x * direction.x + y * direction.y + z * direction.z;
  return x * x + y * y + z * z - along * along > (size[0] + size[1] + size[2]) ** 2;
}

function distanceTo(entity, point) {
  const { centre, rotation, half } = boxOf(entity);
  const out = subtract(absolute(rotate(inverse(rotation), subtract(point, centre))), half);
  return Math.hypot(Math.max(out.x, 0), Math.max(out.y, 0), Math.max(out.z, 0));
}

function within(centre, radius, accept = () => true) {
  const point = toVec3(centre), found = [];
  entities.forEach((entity) => {
    if (!accept(entity) || isOutOfReach(entity, point, +radius)) return;
    if (distanceTo(entity, point) <= radius) found.push(entity.id);
  });
  return found;
}

const folding = (caseSensitive) => (text) => (caseSensitive ? `${text}` : `${text}`.toLowerCase());

// Both take a ray in the entity's frame. They give how far along it the surface is, and its normal.
function hitBox(start, heading, half) {
  let near = { distance: -Infinity }, far = { distance: Infinity };
  for (const [index, axis] of AXES.entries()) {
    const side = heading[axis] < 0 ? -1 : 1;
    const [entry, exit] = [-side, side].map((sign) => ({
      distance: (sign * half[axis] - start[axis]) / (heading[axis] || 0),
      normal: scaled([X, Y, Z][index], sign),
      face: FACES[index][+(sign > 0)],
    }));
    if (entry.distance > near.distance) near = entry;
    if (exit.distance < far.distance) far = exit;
  }
  if (near.distance > far.distance || far.distance < 0) return null;
  return near.distance >= 0 ? near : far;
}

function hitEllipsoid(start, heading, half) {
  const shrink = vec3(1 / half.x, 1 / half.y, 1 / half.z);
  const from = times(start, shrink), along = times(heading, shrink);
  const a = dot(along, along), b = dot(from, along);
  const root = Math.sqrt(b * b - a * (dot(from, from) - 1));
  const distance = [(-b - root) / a, (-b + root) / a].find((each) => each >= 0);
  if (distance === undefined) return null;
  const normal = unit(times(sum(from, scaled(along, distance)), shrink));
  return { distance, normal, face: "UNKNOWN_FACE" };
}

function findRayIntersection(ray, precise, include, discard, visibleOnly, collidableOnly) {
  const origin = toVec3(ray?.origin), direction = unit(toVec3(ray?.direction));
  const setOf = (ids) => new Set(Array.from(ids ?? [], host.uuid.read));
  const only = setOf(include), never = setOf(discard);
  let best = { intersects: false, entityID: host.uuid.NONE, distance: 0, face: "UNKNOWN_FACE" };
  entities.forEach((entity) => {
    if (isOffLine(entity, origin, direction)) return;
    const { id, values, type } = entity;
    if ((only.size && !only.has(id)) || never.has(id) || values.ignorePickIntersection) return;
    if ((visibleOnly && !values.visible) || (collidableOnly && values.collisionless)) return;
    if (UNPICKABLE.has(type.name)) return;
    const { centre, rotation, half } = boxOf(entity), back = inverse(rotation);
    const hit = (values.shape === "sphere" ? hitEllipsoid : hitBox)(
      rotate(back, subtract(origin, centre)), rotate(back, direction), half);
    if (!hit?.normal || (best.intersects && hit.distance >= best.distance)) return;
    best = { intersects: true, entityID: id, distance: hit.distance, face: hit.face };
    best.intersection = sum(origin, scaled(direction, hit.distance));
    best.surfaceNormal = rotate(rotation, hit.normal);
  });
  const nowhere = { intersection: vec3(0, 0, 0), surfaceNormal: vec3(0, 0, 0) };
  return { accurate: true, extraInfo: {}, ...nowhere, ...best };
}

host.mirror.boundingBox = boundingBox;
host.entitySearch = {
  findEntities: (centre, radius) => within(centre, radius),
  findEntitiesByType: (type, centre, radius) =>
    within(centre, radius, (entity) => entity.type.name === type),
  findEntitiesByName(name, centre, radius, caseSensitive = false) {
    const fold = folding(caseSensitive), wanted = fold(name);
    return within(centre, radius, ({ values }) =>
      values.name.length === wanted.length && fold(values.name) === wanted);
  },
  findEntitiesByTags(tags, centre, radius, caseSensitive = false) {
    const fold = folding(caseSensitive), wanted = Array.from(tags, fold);
    return within(centre, radius, ({ values }) =>
      wanted.every((tag) => values.tags.map(fold).includes(tag)));
  },
  findEntitiesInBox(corner, dimensions) {
    const low = toVec3(corner), size = toVec3(dimensions), high = sum(low, size);
    return within(low, length(size)).filter((id) => {
      const { brn, tfl } = boundingBox(entities.get(id));
      return AXES.every((axis) => brn[axis] <= high[axis] && tfl[axis] >= low[axis]);
    });
  },
  findClosestEntity(centre, radius) {
    const away = (id) => length(subtract(pose(entities.get(id)).position, toVec3(centre)));
    const found = within(centre, radius).map((id) => [away(id), id]).sort(([a], [b]) => a - b);
    return found.length && found[0][0] <= radius ? found[0][1] : null;
  },
  findRayIntersection,
};
