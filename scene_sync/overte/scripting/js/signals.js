// Signals, to which scripts `connect`.
//
//   host.signal()                 makes one
//   host.emit(signal, ...args)    calls each listener in its script's turn, with its own copies
//   host.emitTo(script, signal, ...args)
//   host.listens(signal)          whether any script is connected; `host.listeners` gives them

const listeners = new Map();

function slot(receiver, callback) {
  if (callback === undefined) return { receiver: undefined, callback: receiver };
  return { receiver, callback: typeof callback === "string" ? receiver[callback] : callback };
}

host.signal = () => {
  const connected = new Map();
  const signal = Object.freeze({
    connect(...given) {
      const [script, added] = [host.current, slot(...given)];
      if (typeof added.callback !== "function") throw new TypeError("connect needs a function");
      if (script.ended) return;
      script.connections = (script.connections ?? 0) + 1;
      if (script.connections > host.limits.timers) {
        host.exceed(`it has over the limit of ${host.limits.timers} connections (scripts.timers)`);
      }
      connected.set(script, (connected.get(script) ?? new Set()).add(added));
    },

    disconnect(...given) {
      const [script, { callback }] = [host.current, slot(...given)];
      const slots = connected.get(script) ?? new Set();
      if (slots.delete([...slots].find((each) => each.callback === callback))) {
        script.connections -= 1;
      }
      if (!slots.size) connected.delete(script);
    },
  });
  listeners.set(signal, connected);
  return signal;
};

host.listens = (signal) => listeners.get(signal).size > 0;
host.listeners = (signal) => listeners.get(signal).keys();

host.emitTo = (script, signal, ...args) => {
  const slots = listeners.get(signal).get(script);
  for (const each of slots ?? []) {
    host.call(script, () => {
      if (slots.has(each)) return each.callback.apply(each.receiver, args.map(host.copy));
    });
  }
};

host.emit = (signal, ...args) => {
  for (const script of listeners.get(signal).keys()) host.emitTo(script, signal, ...args);
};

host.onEnd((script) => {
  for (const connected of listeners.values()) connected.delete(script);
});
