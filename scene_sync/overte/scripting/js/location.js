// `location` and `Window`: where the visitor is, and sending them elsewhere.

let here = { address: "", protocol: "" };
host.on("Here", (event) => (here = event));

// An empty address leads nowhere. A name that we lack reads as one, and has been reported already.
function go(given) {
  const address = String(given);
  if (address) host.command("Go", { address });
}

const path = () => {
  const [[x, y, z], orientation] = [host.visitor.position, host.visitor.orientation];
  const feet = [x, y - 1, z];
  return [feet, orientation].map((part) => `/${part.map((n) => +n.toFixed(4))}`).join("");
};
const href = () => here.address + (here.protocol === "hifi" ? "" : "?location=") + path();
const hostname = () => /^\w+:\/\/([^/:]*)/.exec(here.address)?.[1] ?? "";

const location = {
  get href() { return href(); },
  get protocol() { return here.protocol; },
  get hostname() { return hostname(); },
  get placename() { return hostname(); },
  get pathname() { return path(); },
  isConnected: true,
  handleLookupString: go,
  canGoBack: () => Boolean(host.visitor.canGoBack),
  goBack: () => host.command("GoBack"),
  // Worldbridge keeps the visitor's place by itself.
  storeCurrentAddress() {},
  toString: href,
  // Scripts end with their world, so they never see it change.
  hostChanged: host.signal(),
};
host.define("location", location, go);

// A dialog would block every script, so each is answered as if it had been cancelled.
const cancelled = (name, answer) => () => (host.missing(`Window.${name}`), answer);

host.define("Window", {
  get location() { return location; },
  set location(address) { go(address); },
  prompt: cancelled("prompt", null),
  confirm: cancelled("confirm", false),
  domainChanged: host.signal(),
});
