// The tick: events come in, each script with work takes a turn, and commands go out.
//
// Every file in this folder is the body of a strict function, and shares only `host`:
//
//   host.on(type, handler)            takes an event; a handler never runs a script's code itself
//   host.command(type, fields)        asks Python for something, as the running script
//   host.current                      the running script, {number, entity, instance}, or null
//   host.scriptOf(entityID)           the script of an entity, if it has one
//   host.call(script, fn, ...args)    runs a function in that script's next turn
//   host.callMethod(entityID, name, ...args)   the same for a method of an entity's script
//   host.onEnd(handler)               is called with each script that ends
//   host.time                         seconds since the world was opened
//
// names.js adds `define` and `missing`, and signals.js adds `signal`, `emit` and `listens`.
// Never hand a script an object that you keep, or that another script has: see `host.copy`.

const handlers = new Map();
const endHandlers = [];
const scripts = new Map();
const byEntity = new Map();
const waiting = new Set();
let turns = [];
let commands = [];

host.current = null;
host.time = host.date = 0;
host.scripts = scripts;
host.scriptOf = (entity) => byEntity.get(entity);
host.onEnd = (handler) => endHandlers.push(handler);
host.on = (type, handler) => handlers.set(type, [...(handlers.get(type) ?? []), handler]);
host.copy = (value) =>
  typeof value === "object" && value !== null ? JSON.parse(JSON.stringify(value)) : value;

host.command = (type, fields = {}) => {
  const script = host.current;
  if (!script || script.ended) return;
  const text = JSON.stringify(fields);
  // Python enforces the limits. This only spares it all but the first command that is over one.
  if (script.commands > host.limits.commands || script.bytes > host.limits.command_bytes) return;
  script.activeAt = host.time;
  script.commands += 1;
  script.bytes += text.length;
  commands.push([script.number, type, text.slice(0, host.limits.command_bytes + 2).toWellFormed()]);
};

// Stops the running script, for a limit that only JavaScript can count.
host.exceed = (reason) => {
  host.command("Stop", { reason });
  end(host.current);
  throw new RangeError(reason);
};

host.call = (script, callback, ...args) => {
  if (!script || script.ended) return;
  // The script that is called would pay for a flood, so the caller is stopped first.
  if (host.current && ++host.current.calls > host.limits.timers) {
    host.exceed(`it made over the limit of ${host.limits.timers} calls at once (scripts.timers)`);
  }
  script.work.push([callback, args]);
  waiting.add(script);
};

host.callMethod = (entity, name, ...args) => {
  const script = byEntity.get(entity);
  host.call(script, () => {
    if (typeof script.instance?.[name] === "function") return script.instance[name](...args);
  });
};

host.start = (number, entity) => {
  const script = { number, entity, instance: null, ended: false, work: [], globals: [] };
  Object.assign(script, { probed: new Set(), activeAt: host.time });
  scripts.set(number, script);
  byEntity.set(entity, script);
  return script;
};

function end(script) {
  if (!script || script.ended) return;
  script.ended = true;
  scripts.delete(script.number);
  if (byEntity.get(script.entity) === script) byEntity.delete(script.entity);
  for (const handler of endHandlers) handler(script);
}
host.end = end;
host.on("Drop", (event) => end(scripts.get(event.script)));

function report(error) {
  if (error instanceof InternalError && /out of memory|string too long/.test(error.message)) {
    const limit = `${host.limits.megabytes} MB (scripts.megabytes)`;
    host.command("Stop", { reason: `it filled the memory limit of ${limit}` });
    end(host.current);
  }
  const line = /<input>:(\d+)/.exec(error?.stack)?.[1];
  const text = `${error}`.slice(0, 250).toWellFormed();
  host.command("Threw", { text: line ? `${text} (line ${line})` : text });
}

function attempt(callback, args) {
  try {
    const result = callback(...args);
    if (result instanceof Promise) result.catch(report);
  } catch (error) {
    try {
      report(error);
    } catch {
      host.command("Threw", { text: "an error that cannot be shown" });
    }
  }
}

// Python calls these. It runs a script's promise jobs between `enter` and `leave`.
host.entries = {
  begin(text) {
    const [time, date, events] = JSON.parse(text);
    Object.assign(host, { time, date });
    for (const event of events) {
      for (const handler of handlers.get(event.event) ?? []) handler(event);
    }
    host.queueTimers();
    turns = [...waiting].filter((script) => !script.ended).sort((a, b) => a.number - b.number);
    waiting.clear();
    return JSON.stringify(turns.map((script) => script.number));
  },

  enter() {
    const script = (host.current = turns.shift());
    script.commands = script.bytes = script.calls = 0;
    host.restoreGlobals(script);
    waiting.delete(script);
    for (const [callback, args] of script.work.splice(0)) {
      if (!script.ended) attempt(callback, args);
    }
  },

  leave() {
    host.removeGlobals(host.current);
    host.current = null;
  },

  finish(text) {
    for (const number of JSON.parse(text)) end(scripts.get(number));
    const due = waiting.size ? host.time : host.nextTimer();
    return `${JSON.stringify(due)} ${JSON.stringify(commands.splice(0))}`;
  },
};
