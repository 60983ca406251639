// Running files: a script itself, what it includes, and the modules that it requires.

const { ask, eval: evaluate } = globalThis;
delete globalThis.ask;

const LONGEST_URL = 4096;
const URL_PARTS = /^([a-z][a-z0-9+.-]*:)(\/\/[^/?#]*)?([^?#]*)/i;
// These find too many names rather than too few: `shareNames` passes over those of inner scopes.
const DECLARATION = /\b(?:const|let)\b[^;]*|\b(?:class|async\s+function|function\s*\*)[^({]*/g;
const DECLARED_NAME =
  /(?:[,{[:*]|\.{3}|\b(?:const|let|class|function))(?:\s|\/\/.*$)*([\p{IDS}_$][\p{IDC}$]*)/gmu;

host.resolve = (base, reference) => {
  const parts = URL_PARTS.exec(base);
  if (!parts || URL_PARTS.test(reference)) return reference;
  const [, scheme, server = "", basePath] = parts;
  if (reference.startsWith("//")) return scheme + reference;
  const [, path, rest] = /^([^?#]*)(.*)$/s.exec(reference);
  // A script reads its own parameters from `resolvePath("")`.
  if (!path) return rest.startsWith("?") ? parts[0] + rest : base.split("#")[0] + rest;
  const whole = path.startsWith("/") ? path : basePath.replace(/[^/]*$/, "") + path;
  const kept = [];
  for (const name of whole.replace(/(^|\/)\.\.?$/, "$&/").replace(/^\//, "").split("/")) {
    if (name === "..") kept.pop();
    else if (name !== ".") kept.push(name);
  }
  return `${scheme}${server}/${kept.join("/")}${rest}`;
};

function fetchFile(url) {
  const file = JSON.parse(ask(url.slice(0, LONGEST_URL).toWellFormed()));
  if (file.halt) {
    host.end(host.current);
    throw new Error("the script has been stopped");
  }
  return file;
}

// The block gives a file its own `Script`, which its callbacks keep. Returns its last value.
host.run = (url, text, ending = "") => {
  const script = host.current;
  const outer = script.api;
  host.noteProbes(text);
  script.api = host.scriptApi(url);
  try {
    return evaluate(`{const Script = globalThis.Script; ${text}\n${ending}}`);
  } finally {
    script.api = outer ?? script.api;
  }
};

// Only `var` and plain functions leave a block by themselves. `inBlock` evaluates code in it.
function shareNames(text, inBlock) {
  const declarations = text.match(DECLARATION)?.join(";") ?? "";
  const names = new Set(Array.from(declarations.matchAll(DECLARED_NAME), ([, name]) => name));
  for (const name of names) {
    try {
      const [get, set] = inBlock(`[() => ${name}, (value$) => { ${name} = value$; }]`);
      const value = get();
      if (!(name in globalThis)) {
        Object.defineProperty(globalThis, name, { get, set, enumerable: true, configurable: true });
      } else if (!Object.is(globalThis[name], value) && name !== "location") {
        globalThis[name] = value;
      }
    } catch {}
  }
}

// As in Overte, a file is included once, and one that cannot be fetched is passed over.
host.include = (url) => {
  const included = (host.current.included ??= new Set());
  if (included.has(url)) return;
  included.add(url);
  const { text, error } = fetchFile(url);
  if (error) return host.command("Threw", { text: `it cannot include ${error}` });
  shareNames(text, host.run(url, text, ";(code$) => eval(code$)"));
};

host.require = (base, name) => {
  // A bare name is one of the modules that come with Overte's own client.
  if (/^[\w-]+$/.test(name)) return host.missing(`the module ${name}`);
  const url = host.resolve(base, name);
  const modules = (host.current.modules ??= new Map());
  if (modules.has(url)) return modules.get(url).exports;
  const { text, error } = fetchFile(url);
  if (error) throw new Error(`it cannot require ${error}`);
  const module = { id: url, filename: url, exports: {}, loaded: false };
  modules.set(url, module);
  try {
    if (/\.json([?#]|$)/i.test(url)) {
      module.exports = JSON.parse(text);
    } else {
      host.noteProbes(text);
      const api = host.scriptApi(url);
      const names = "module, exports, require, Script, __filename, __dirname";
      const given = [module, module.exports, api.require, api, url, host.resolve(url, ".")];
      evaluate(`(function (${names}) {${text}\n})`).apply(module.exports, given);
    }
  } catch (failure) {
    modules.delete(url);
    throw failure;
  }
  module.loaded = true;
  return module.exports;
};
