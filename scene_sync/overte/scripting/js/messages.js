// `Messages` and `Entities.callEntityServerMethod`. Even a local message goes through Python.

const messageReceived = host.signal();
const text = (value) => String(value).toWellFormed();

host.on("MessageReceived", (event) => {
  host.emit(messageReceived, event.channel, event.text, event.sender, event.local);
});

function send(channel, message, local) {
  host.command("SendMessage", { channel: text(channel), text: text(message), local: Boolean(local) });
}

host.define("Messages", {
  subscribe: (channel) => host.command("Subscribe", { channel: text(channel), wanted: true }),
  unsubscribe: (channel) => host.command("Subscribe", { channel: text(channel), wanted: false }),
  sendMessage: send,
  sendLocalMessage: (channel, message) => send(channel, message, true),
  messageReceived,
});

Object.defineProperty(host.globals.get("Entities").value, "callEntityServerMethod", {
  enumerable: true,
  value(id, method, given) {
    const entity = text(id).replace(/[{}]/g, "");
    const texts = Array.from(given ?? [], text);
    host.command("CallServer", { entity, method: text(method), arguments: texts });
  },
});
