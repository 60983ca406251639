// Keeps scripts apart: what they share is frozen, and each has global variables of its own.

// Overte gives these to client scripts. Any other unknown name is undefined, as it is there.
const OVERTE_GLOBALS = `Account AccountServices AddressManager AnimationCache Assets Audio
  AudioEffectOptions AudioStats Avatar AvatarBookmarks AvatarInputs AvatarList AvatarManager Camera
  Clipboard Controller Desktop DialogsManager Entities File GlobalServices Graphics HMD Keyboard
  LODManager LaserPointers LocationBookmarks Mat4 MaterialCache Menu Messages Midi ModelCache
  MyAvatar OverlayWebWindow OverlayWindow Overlays Paths Performance PickType Picks PlatformInfo
  Pointers Quat RayPick Recording Render Resources Reticle Scene ScriptDiscoveryService Selection
  Settings Snapshot SoundCache Stats Tablet TextureCache Toolbars UserActivityLogger Users Uuid Vec3
  WebSocket Window Workload XMLHttpRequest location`.split(/\s+/);

const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, isExtensible, ownKeys } = Reflect;
const { keys } = Object;
const global = globalThis;
const FIXED = { writable: false, enumerable: false, configurable: false };

// These would run a script's code outside its turn, or tell it when memory is collected.
delete global.FinalizationRegistry;
delete global.WeakRef;
for (const name of ["prepareStackTrace", "stackTraceLimit"]) {
  defineProperty(Error, name, { value: undefined, writable: false });
}

// Only these can make a global that `Object.keys` misses. Listing all names in each turn is slow.
let mayHideGlobals = false;
for (const [owner, name] of [
  [Object, "defineProperty"],
  [Object, "defineProperties"],
  [Reflect, "defineProperty"],
]) {
  const define = owner[name];
  owner[name] = (...args) => {
    mayHideGlobals = true;
    return define(...args);
  };
}

for (const name of OVERTE_GLOBALS) {
  if (!host.globals.has(name)) host.globals.set(name, { value: host.standIn(name), lacking: true });
}

// A frozen prototype would forbid `object.toString = …`, so the assignment is done by a setter.
function allowOverrides(prototype) {
  for (const key of ownKeys(prototype)) {
    const { value, writable, configurable } = getOwnPropertyDescriptor(prototype, key);
    if (!writable || !configurable) continue;
    harden(value);
    defineProperty(prototype, key, {
      get: () => value,
      set(own) {
        defineProperty(this, key, getOwnPropertyDescriptor({ own }, "own"));
      },
    });
  }
}

const hardened = new Set([global]);
const pending = [];
function harden(value) {
  if (Object(value) !== value || hardened.has(value)) return;
  hardened.add(value);
  pending.push(value);
}

const errors = [Error, TypeError, RangeError, SyntaxError, ReferenceError];
for (const type of [Object, Function, ...errors]) allowOverrides(type.prototype);

// A script that assigns to a shared name gets a value of its own.
function share(name, { value, setter, lacking }) {
  defineProperty(global, name, {
    get() {
      if (host.current?.shadows?.has(name)) return host.current.shadows.get(name);
      return lacking && host.current?.probed.has(name) ? undefined : value;
    },
    set: setter ?? ((own) => void (host.current.shadows ??= new Map()).set(name, own)),
    configurable: false,
  });
}

for (const name of ownKeys(global)) {
  const { value, configurable } = getOwnPropertyDescriptor(global, name);
  harden(value);
  // The API's own code uses the language's names, so no script may replace those.
  if (configurable) defineProperty(global, name, FIXED);
}
for (const [name, entry] of host.globals) {
  if (!entry.lacking) harden(entry.value);
  share(name, entry);
}

// Some prototypes can be reached only through values.
const samples = [async () => {}, function* () {}, async function* () {}, "".matchAll(/x/g)];
samples.push([].values(), new Map().values(), new Set().values(), ""[Symbol.iterator]());
samples.push([].values().map(String), Iterator.from({ next() {} }));
samples.forEach((sample) => harden(getPrototypeOf(sample)));

while (pending.length) {
  const object = Object.freeze(pending.pop());
  harden(getPrototypeOf(object));
  for (const key of ownKeys(object)) {
    const { value, get, set } = getOwnPropertyDescriptor(object, key);
    [value, get, set].forEach(harden);
  }
}
hardened.clear();

const shared = new Set(ownKeys(global));
const globalPrototype = getPrototypeOf(global);

host.restoreGlobals = (script) => {
  if (!script.globals.length) return;
  for (const [name, descriptor] of script.globals) {
    defineProperty(global, name, descriptor);
    mayHideGlobals ||= !descriptor.enumerable || typeof name === "symbol";
  }
};

// If this throws, the engine is replaced and the script is blamed.
host.removeGlobals = (script) => {
  const own = mayHideGlobals ? ownKeys(global).filter((name) => !shared.has(name)) : keys(global);
  mayHideGlobals = false;
  if (own.length || script.globals.length) {
    script.globals = own.map((name) => [name, getOwnPropertyDescriptor(global, name)]);
    for (const name of own) delete global[name];
  }
  if (!isExtensible(global) || getPrototypeOf(global) !== globalPrototype) throw new TypeError();
};
