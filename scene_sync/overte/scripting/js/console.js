// `print` and `console`, which write to the debug log.

const LONGEST_LINE = 300;

host.print = (...values) => {
  const text = values.map((value) => String(value).slice(0, LONGEST_LINE)).join(" ");
  host.command("Print", { text: text.slice(0, LONGEST_LINE).toWellFormed() });
};

const levels = ["log", "debug", "info", "warn", "error", "exception", "trace"];
host.define("print", host.print);
host.define("console", Object.fromEntries(levels.map((level) => [level, host.print])));
