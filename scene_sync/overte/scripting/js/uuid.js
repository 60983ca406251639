// `Uuid`. An ID is text: lower-case digits in braces.

const NONE = "{00000000-0000-0000-0000-000000000000}";
const DIGITS = /^\{?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\}?$/i;

// Returns the ID in its one spelling, or null if it is the null ID or no ID at all.
function read(value) {
  const digits = typeof value === "string" && DIGITS.exec(value)?.[1];
  const id = digits ? `{${digits.toLowerCase()}}` : NONE;
  return id === NONE ? null : id;
}

// It draws on the script's own random numbers, so a run in lockstep repeats.
function generate() {
  const hex = (count) => Math.floor(Math.random() * 16 ** count).toString(16).padStart(count, "0");
  return `{${hex(8)}-${hex(4)}-4${hex(3)}-8${hex(3)}-${hex(6)}${hex(6)}}`;
}

host.uuid = { NONE, read, generate, SELF: "{00000000-0000-0000-0000-000000000001}" };

host.define("Uuid", {
  NONE,
  NULL: NONE,
  generate,
  fromString: (text) => read(text),
  toString: (id) => read(id) ?? NONE,
  isNull: (id) => read(id) === null,
  isEqual: (a, b) => read(a) === read(b),
  print: (label, id) => host.print(label, read(id) ?? NONE),
});
