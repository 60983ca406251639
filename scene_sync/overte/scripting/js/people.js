// `AvatarManager` and `AvatarList`: who is here, and where.

const avatarAddedEvent = host.signal();
const avatarRemovedEvent = host.signal();
let others = new Map();

host.on("People", ({ people }) => {
  const before = others;
  others = new Map(
    people.map(([session, name, position, orientation]) => [
      session,
      { session, name, position, orientation },
    ]),
  );
  for (const id of before.keys()) if (!others.has(id)) host.emit(avatarRemovedEvent, id);
  for (const id of others.keys()) if (!before.has(id)) host.emit(avatarAddedEvent, id);
});

function getAvatar(id) {
  const person = !id || id === host.visitor.session ? host.visitor : others.get(id);
  if (!person) return {};
  return host.namespace("Avatar", {
    sessionUUID: person.session,
    displayName: person.name,
    sessionDisplayName: person.name,
    position: host.vectorOf(person.position),
    orientation: host.quaternionOf(person.orientation),
    scale: 1,
  });
}

const getAvatarsInRange = (centre, range) =>
  [host.visitor, ...others.values()]
    .filter((person) => host.distanceTo(person.position, centre) <= range)
    .map((person) => person.session);

for (const name of ["AvatarManager", "AvatarList"]) {
  host.define(name, {
    getAvatar,
    getAvatarsInRange,
    isAvatarInRange: (centre, range) => getAvatarsInRange(centre, range).length > 0,
    // As in Overte, null stands for the visitor here.
    getAvatarIdentifiers: () => [null, ...others.keys()],
    avatarAddedEvent,
    avatarRemovedEvent,
  });
}
