// `Settings`, over a copy of the values that Python keeps for this world. Each is JSON.

let values = new Map();
host.on("Stored", (event) => (values = new Map(Object.entries(event.values))));

host.define("Settings", {
  getValue(key, otherwise = "") {
    const text = values.get(String(key));
    return text === undefined ? otherwise : JSON.parse(text);
  },

  setValue(name, given) {
    const [key, value] = [String(name), JSON.stringify(given)];
    host.command("Store", { key, value: value ?? null });
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  },
});
