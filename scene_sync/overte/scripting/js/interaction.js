// Entering, leaving and pointing. Each event goes to a method of the entity's own script, and to
// the signal of that name in `Entities`.

const TOPICS = {
  enter: ["enterEntity", "leaveEntity"],
  click: ["mousePressOnEntity", "mouseReleaseOnEntity", "clickDownOnEntity", "clickReleaseOnEntity"],
  hover: ["hoverEnterEntity", "hoverOverEntity", "hoverLeaveEntity", "mouseMoveOnEntity"],
};
TOPICS.hover.push("holdingClickOnEntity");
const PHASES = {
  enter: ["Move", "hoverEnterEntity"],
  move: ["Move", "mouseMoveOnEntity", "hoverOverEntity"],
  leave: ["Move", "hoverLeaveEntity"],
  press: ["Press", "mousePressOnEntity", "clickDownOnEntity"],
  release: ["Release", "mouseReleaseOnEntity", "clickReleaseOnEntity"],
};

const Entities = host.globals.get("Entities").value;
const signals = new Map();

for (const [topic, names] of Object.entries(TOPICS)) {
  for (const name of names) {
    const signal = host.signal();
    signals.set(name, signal);
    const connect = (...given) => {
      signal.connect(...given);
      host.command("Listen", { topic, everywhere: true });
    };
    Object.defineProperty(Entities, name, { value: { ...signal, connect }, enumerable: true });
  }
}

// This runs after `preload`, which may add methods.
host.on("Load", ({ script: number }) => {
  const script = host.scripts.get(number);
  host.call(script, () => {
    for (const [topic, names] of Object.entries(TOPICS)) {
      const listens = names.some((name) => typeof script.instance?.[name] === "function");
      if (listens) host.command("Listen", { topic });
    }
  });
});

function deliver(name, entity, ...rest) {
  host.callMethod(entity, name, entity, ...rest.map(host.copy));
  host.emit(signals.get(name), entity, ...rest);
}

host.on("Crossing", ({ entity, entered }) => deliver(TOPICS.enter[entered ? 0 : 1], entity));

host.on("Grab", ({ entity, method, hand }) => {
  host.callMethod(entity, method, entity, [hand, host.visitor.session]);
});

host.on("Pointer", ({ entity, phase, id, point, normal, direction, held }) => {
  const [type, ...names] = PHASES[phase];
  const primary = type !== "Move";
  const event = {
    type,
    id,
    pos2D: { x: 0, y: 0 },
    pos3D: host.vectorOf(point),
    normal: host.vectorOf(normal),
    direction: host.vectorOf(direction),
    button: primary ? "Primary" : "None",
    isPrimaryButton: primary,
    isLeftButton: primary,
    isSecondaryButton: false,
    isRightButton: false,
    isTertiaryButton: false,
    isMiddleButton: false,
    isPrimaryHeld: held,
    isSecondaryHeld: false,
    isTertiaryHeld: false,
    keyboardModifiers: 0,
  };
  if (phase === "move" && held) names.push("holdingClickOnEntity");
  for (const name of names) deliver(name, entity, event);
});
