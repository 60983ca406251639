// The global names of the API, and what stands in for those that we lack.
//
//   host.define(name, value, setter)   makes a global; a member that it lacks does nothing
//   host.namespace(name, object)       the same treatment for an object that is not a global
//   host.missing(name)                 reports a name once, and returns a stand-in for it

// The language and common libraries probe for these, and must find nothing.
const PROBED = new Set(["then", "toJSON", "__esModule"]);
// What a script tests for, as in `typeof Controller` or `Vec3.lerp === undefined`.
const TYPE_TEST = /^typeof[\s(]+([\w$.]+)/;
const UNDEFINED_TEST = /\b([A-Z][\w.]+) ?[!=]==? ?$/;
const REACH = 60;
const MOST_REPORTS = 100;
const reported = new Set();

function report(name) {
  if (!host.current || reported.has(name)) return;
  host.current.reports = (host.current.reports ?? 0) + 1;
  if (host.current.reports > MOST_REPORTS) return;
  reported.add(name);
  host.command("Missing", { name });
}

// It can be called, constructed, read and written to any depth, and is an empty list.
function standIn(name, silent = false) {
  const use = (key) => {
    if (!silent) report(key === undefined ? name : `${name}.${key}`.slice(0, 100));
    return standIn(name, true);
  };
  return new Proxy(function () {}.bind(), {
    get(_, key) {
      if (key === Symbol.toPrimitive) return (hint) => (hint === "string" ? "" : 0);
      if (key === Symbol.iterator) return () => [].values();
      if (key === "length") return 0;
      if (typeof key === "symbol" || PROBED.has(key)) return undefined;
      return host.current?.probed.has(`${name}.${key}`) ? undefined : use(key);
    },
    set: (_, key) => Boolean(use(String(key))),
    apply: () => use(),
    construct: () => use(),
    defineProperty: () => false,
    setPrototypeOf: () => false,
    preventExtensions: () => false,
  });
}

host.standIn = standIn;

// A proxy cannot tell a test from a use, so a name that a script's text tests for is undefined.
host.noteProbes = (text) => {
  for (const [word, test] of [["typeof", TYPE_TEST], ["undefined", UNDEFINED_TEST]]) {
    // Only the surroundings of each word are matched, since a whole text would be slow.
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
      const start = word === "typeof" ? at : Math.max(at - REACH, 0);
      const end = word === "typeof" ? at + REACH : at;
      host.current.probed.add(test.exec(text.slice(start, end))?.[1]);
    }
  }
};

host.missing = (name) => {
  if (host.current?.probed.has(name)) return undefined;
  report(name.slice(0, 100));
  return standIn(name, true);
};

// Only a lookup that misses reaches the proxy, so the members that exist cost nothing extra.
host.namespace = (name, object) => {
  const inherited = Object.getPrototypeOf(object);
  const fallback = new Proxy(Object.freeze(Object.create(inherited)), {
    get: (target, key, receiver) =>
      typeof key === "symbol" || key in target || PROBED.has(key)
        ? Reflect.get(target, key, receiver)
        : host.missing(`${name}.${key}`),
    set: (target, key, value, receiver) =>
      key in target
        ? Reflect.set(target, key, value, receiver)
        : Boolean(host.missing(`${name}.${String(key)}`)),
  });
  return Object.setPrototypeOf(object, fallback);
};

// In strict code, writing to a value that is only for reading would throw.
function refuseWrites(name, object) {
  for (const [key, member] of Object.entries(Object.getOwnPropertyDescriptors(object))) {
    const { value, get = () => value, set, configurable } = member;
    if (set || !configurable || Object(value) === value) continue;
    Object.defineProperty(object, key, { get, set: () => void host.missing(`${name}.${key}`) });
  }
}

// lockdown.js makes them global, so until then any file may add members to them.
host.globals = new Map();
host.define = (name, value, setter) => {
  host.globals.set(name, { value, setter });
  if (typeof value !== "object") return value;
  refuseWrites(name, value);
  return host.namespace(name, value);
};
