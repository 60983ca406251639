// `HMD`, `Controller` and `Tablet`. Scripts are told of no key and no button.

const TRANSLATE_Y = 1;
const displayModeChanged = host.signal();
const actionEvent = host.signal();

host.visitorChanged = (before) => {
  const { inHeadset, seated } = host.visitor;
  if (before.inHeadset === !inHeadset) host.emit(displayModeChanged, inHeadset);
  // Seats wait for a jump to release the visitor, so getting up in any way counts as one.
  if (before.seated && !seated) for (const value of [1, 0]) host.emit(actionEvent, TRANSLATE_Y, value);
};

host.define("HMD", {
  get active() { return Boolean(host.visitor.inHeadset); },
  get mounted() { return Boolean(host.visitor.inHeadset); },
  get position() { return host.vectorOf(host.visitor.eyes); },
  get orientation() { return host.quaternionOf(host.visitor.view); },
  displayModeChanged,
});

host.define("Controller", {
  Standard: { LT: 1, RT: 2, Head: 3, LeftHand: 4, RightHand: 5 },
  actionEvent,
  findAction: (name) => (name === "TranslateY" ? TRANSLATE_Y : 0),
  getValue: () => 0,
  getPoseValue: () => ({
    valid: false,
    translation: host.vectorOf([0, 0, 0]),
    rotation: host.quaternionOf([0, 0, 0, 1]),
  }),
});

// There is no tablet, so whatever a script does with it is reported as missing.
host.define("Tablet", { getTablet: () => host.standIn("the tablet") });
