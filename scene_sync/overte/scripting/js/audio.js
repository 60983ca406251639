// `SoundCache` and `Audio.playSound`. Python fetches the files, and says when a sound has ended.

const { toVec3 } = host.maths;

const DEFAULTS = { position: null, volume: 1, pitch: 1, secondOffset: 0, loop: false };

// By URL, the seconds that each file lasts.
const durations = new Map();
// By the number of one playing of a sound, what to do when that ends.
const endings = new Map();
const urls = new WeakMap();
let lastPlaying = 0;

// A signal of an object that only one script has. It goes when the object does.
function ownSignal() {
  const script = host.current;
  let slots = [];
  const signal = {
    connect: (receiver, callback = receiver) => void slots.push({ receiver, callback }),
    disconnect(receiver, callback = receiver) {
      slots = slots.filter((slot) => slot.callback !== callback);
    },
  };
  const emit = () => {
    for (const { receiver, callback } of slots) host.call(script, () => callback.call(receiver));
  };
  return [signal, emit];
}

function getSound(given) {
  const url = String(given).toWellFormed();
  const sounds = (host.current.sounds ??= new Map());
  if (!sounds.has(url)) {
    const [ready, emitReady] = ownSignal();
    const sound = {
      url,
      ready,
      get downloaded() { return durations.has(url); },
      get duration() { return durations.get(url) ?? 0; },
    };
    urls.set(sound, url);
    sounds.set(url, { sound, emitReady });
    if (!durations.has(url)) host.command("LoadSound", { url });
  }
  return sounds.get(url).sound;
}

host.on("SoundLoaded", ({ url, duration }) => {
  if (durations.has(url)) return;
  durations.set(url, duration);
  host.scripts.forEach((script) => script.sounds?.get(url)?.emitReady());
});

host.on("SoundEnded", ({ number }) => endings.get(number)?.end());
host.onEnd((script) => endings.forEach((one, n) => one.script === script && endings.delete(n)));

const finite = (value, otherwise) => (Number.isFinite(+value) ? +value : otherwise);

function optionsOf(given, old) {
  const { x, y, z } = toVec3(given?.position);
  return {
    position: given?.position ? [x, y, z].map((part) => finite(part, 0)) : old.position,
    volume: finite(given?.volume, old.volume),
    pitch: finite(given?.pitch, old.pitch),
    secondOffset: finite(given?.secondOffset, old.secondOffset),
    loop: Boolean(given?.loop ?? old.loop),
  };
}

function playSound(sound, given) {
  const url = urls.get(sound);
  if (url === undefined) return null;
  const [finished, emitFinished] = ownSignal();
  let options = optionsOf(given, DEFAULTS);
  let number = 0;

  const send = () => host.command("PlaySound", { number, url, ...options });
  const end = () => endings.delete(number) && emitFinished();
  const silence = () => endings.has(number) && host.command("StopSound", { number });
  const injector = {
    finished,
    loudness: 0,
    get playing() { return endings.has(number); },
    get options() { return injector.getOptions(); },
    set options(changes) { injector.setOptions(changes); },
    isPlaying: () => endings.has(number),
    getLoudness: () => 0,
    getOptions: () => ({ ...options, position: toVec3(options.position), localOnly: true }),
    setOptions(changes) {
      options = optionsOf(changes, options);
      if (endings.has(number)) send();
    },
    stop() {
      silence();
      end();
    },
    restart() {
      silence();
      endings.delete(number);
      endings.set((number = ++lastPlaying), { script: host.current, end });
      send();
    },
  };
  injector.restart();
  return injector;
}

// Assets load when an entity needs them, so there is nothing to fetch ahead or to keep.
function prefetch(url) {
  const FINISHED = 3;
  return { url: String(url), state: FINISHED, stateChanged: ownSignal()[0], release() {} };
}

host.define("SoundCache", { getSound, prefetch });
host.define("TextureCache", { prefetch });
host.define("ModelCache", { prefetch });
host.define("Audio", {
  playSound,
  playSystemSound: (sound) => playSound(sound),
});

// Scripts use it to keep Overte from pausing distant entities, which never happens here.
host.define("Workload", { getConfig: () => (host.current.workload ??= {}) });
