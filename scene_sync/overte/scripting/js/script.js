// `Script`: a script's life cycle, its timers, its clock and its random numbers.

const update = host.signal();
const scriptEnding = host.signal();
const SLACK = 1e-6;
// Most `update` handlers only poll. They run less often while their script asks for nothing.
const IDLE_AFTER = 0.1;
const SLOW_RATE = 10;
const timers = new Map();
let lastTimer = 0;
let updatedAt = new Map();
let lastTick = 0;
let nextSlowUpdate = 0;

host.on("Load", ({ script: number, entity, url, text, seed }) => {
  const script = host.start(number, entity);
  script.timers = new Set();
  script.random = [...entity].reduce((hash, c) => Math.imul(hash, 31) + c.charCodeAt(), seed) | 0;
  host.call(script, () => {
    const made = host.run(url, text);
    script.instance = typeof made === "function" ? new made() : made;
  });
  host.callMethod(entity, "preload", entity);
});

host.on("Unload", ({ script: number }) => {
  const script = host.scripts.get(number);
  if (!script) return;
  host.callMethod(script.entity, "unload", script.entity);
  host.emitTo(script, scriptEnding);
  host.call(script, host.end, script);
});

host.onEnd((script) => script.timers.forEach((id) => timers.delete(id)));

function startTimer(callback, milliseconds, repeats) {
  const script = host.current;
  if (typeof callback !== "function") throw new TypeError("a timer needs a function");
  if (script.timers.size >= host.limits.timers) {
    host.exceed(`it has over the limit of ${host.limits.timers} timers (scripts.timers)`);
  }
  const period = Math.max(Number(milliseconds) || 0, 0) / 1000;
  if (script.ended) return 0;
  timers.set(++lastTimer, { script, callback, period, repeats, due: host.time + period });
  script.timers.add(lastTimer);
  return lastTimer;
}

function clearTimer(id) {
  if (host.current.timers.delete(id)) timers.delete(id);
}

function fire(id) {
  const timer = timers.get(id);
  if (!timer) return;
  if (timer.repeats) timer.due = Math.max(timer.due + timer.period, host.time);
  else clearTimer(id);
  return (0, timer.callback)();
}

const isActive = (script) => host.time - script.activeAt < IDLE_AFTER - SLACK;

function queueUpdates() {
  const everyScript = host.time + SLACK >= nextSlowUpdate;
  if (everyScript) nextSlowUpdate = Math.floor((host.time + SLACK) * SLOW_RATE + 1) / SLOW_RATE;
  const listening = new Map();
  for (const script of host.listeners(update)) {
    const last = updatedAt.get(script) ?? lastTick;
    const due = host.time > last && (everyScript || isActive(script));
    if (due) host.emitTo(script, update, host.time - last);
    listening.set(script, due ? host.time : last);
  }
  [updatedAt, lastTick] = [listening, host.time];
}

host.queueTimers = () => {
  const due = [];
  timers.forEach((timer, id) => timer.due <= host.time + SLACK && due.push([id, timer]));
  due.sort(([, a], [, b]) => a.due - b.due);
  for (const [id, timer] of due) host.call(timer.script, fire, id);
  queueUpdates();
};

host.nextTimer = () => {
  if (host.listeners(update).some(isActive)) return host.time;
  let next = host.listens(update) ? nextSlowUpdate : Infinity;
  timers.forEach((timer) => (next = Math.min(next, timer.due)));
  return next;
};

// The clock stands still during a tick, and reading the engine's own is a slow call to Python.
const NativeDate = Date;
NativeDate.now = () => host.date;
globalThis.Date = NativeDate.prototype.constructor = new Proxy(NativeDate, {
  construct: (_, args, target) =>
    Reflect.construct(NativeDate, args.length ? args : [host.date], target),
});

// Each script has a sequence of its own (Mulberry32), so that no other can shift it.
Math.random = () => {
  let mixed = (host.current.random = (host.current.random + 0x6d2b79f5) | 0);
  mixed = Math.imul(mixed ^ (mixed >>> 15), mixed | 1);
  mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
  return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
};

// Each file of each script has its own `Script`, whose paths are relative to that file.
host.scriptApi = (url) => {
  const resolvePath = (path) => host.resolve(url, String(path));
  const require = (name) => host.require(url, String(name));
  require.resolve = resolvePath;
  return host.namespace("Script", {
    context: "entity_client",
    type: "entity_client",
    update,
    scriptEnding,
    resolvePath,
    require,
    include(paths, callback) {
      for (const path of [paths].flat()) host.include(resolvePath(path));
      if (typeof callback === "function") host.call(host.current, callback);
    },
    setTimeout: (callback, milliseconds) => startTimer(callback, milliseconds, false),
    setInterval: (callback, milliseconds) => startTimer(callback, milliseconds, true),
    clearTimeout: (id) => clearTimer(id),
    clearInterval: (id) => clearTimer(id),
    stop: () => host.command("Stop"),
    print: (...values) => host.print(...values),
    getContext: () => "entity_client",
    isEntityClientScript: () => true,
    isEntityServerScript: () => false,
    isClientScript: () => false,
    isAgentScript: () => false,
  });
};

Object.defineProperty(globalThis, "Script", { get: () => host.current.api, set() {} });
