"""A private PulseAudio or PipeWire, which knows no real device.

    with SoundServer("pipewire") as server:
        run(..., env=os.environ | server.environment)
        server.speak(path)                     # into the default microphone
        with server.listen() as ears:          # to the default sink
            samples = ears.take(0.5)

It has the sinks `ears`, which is the default, and `headset`.
"""

import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.support.daemon import eventually

KINDS = ("pulseaudio", "pipewire")
RATE = 48_000
_PROGRAMS = {
    "pulseaudio": ("pulseaudio", "pactl"),
    "pipewire": ("pipewire", "pipewire-pulse", "wireplumber", "dbus-daemon", "pactl"),
}
# WirePlumber 0.4 reads the first, and later versions the second. Neither looks for devices.
_WIREPLUMBER = {
    "main.lua.d/90-enable-all.lua": (
        'load_module("metadata")\ndefault_access.enable()\n'
        "device_defaults.enable()\nstream_defaults.enable()\n"
    ),
    "bluetooth.lua.d/90-enable-all.lua": "",
    "wireplumber.conf.d/rig.conf": (
        "wireplumber.profiles = { main = { hardware.audio = disabled, "
        "hardware.bluetooth = disabled, hardware.video-capture = disabled } }\n"
    ),
}
# The XR rig lays a newer Debian's libraries over the system's, and the system's servers cannot
# run on those. So each server gets a copy of the rig's mounts without them.
_UNMOUNT = 'umount -n -l /etc/ld.so.cache "/usr/lib/$(uname -m)-linux-gnu" /usr && exec "$@"'
_SYSTEM_LIBRARIES = ["unshare", "--mount", "sh", "-c", _UNMOUNT, "sh"] * ("XR_RIG" in os.environ)


class SoundServer:
    def __init__(self, kind="pulseaudio"):
        if missing := [name for name in _PROGRAMS[kind] if not shutil.which(name)]:
            pytest.skip(f"needs {', '.join(missing)}: run scripts/test")
        self.kind, self._processes = kind, []
        self._temporary = tempfile.TemporaryDirectory(prefix="sound")  # a socket's path is short
        self._folder = folder = Path(self._temporary.name)
        self.environment = {
            "PULSE_SERVER": f"unix:{folder}/pulse/native",
            "PULSE_COOKIE": f"{folder}/cookie",
            "PIPEWIRE_RUNTIME_DIR": str(folder),
            "ALSOFT_DRIVERS": "pulse",
            "WORLDBRIDGE_NO_SOUND": "",
        }
        """What a program needs to use this server, and to make sound at all in a test."""
        homes = "HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"
        self._own_environment = {
            "PATH": os.environ["PATH"],
            **self.environment,
            **dict.fromkeys(homes, str(folder)),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/none",
        }
        (folder / "pulse").mkdir()
        for name, text in _WIREPLUMBER.items():
            (path := folder / "wireplumber" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._temporary.cleanup()

    @property
    def pid(self):
        """Of PulseAudio, or of PipeWire's part that speaks its protocol."""
        return self._server.pid

    def start(self):
        folder = self._folder
        if self.kind == "pulseaudio":
            protocol = f"module-native-protocol-unix socket={folder}/pulse/native auth-anonymous=1"
            options = "--exit-idle-time=-1 --use-pid-file=no --realtime=no --high-priority=no"
            command = "pulseaudio", "-n", "--daemonize=no", *options.split(), "-L", protocol
            self._server = self._spawn(*command)
        else:
            self._spawn("dbus-daemon", "--session", f"--address=unix:path={folder}/bus")
            self._spawn("pipewire")
            self._until(lambda: (folder / "pipewire-0").exists() and (folder / "bus").exists())
            self._spawn("wireplumber")
            self._server = self._spawn("pipewire-pulse")
        self._until(lambda: self._try("info"))
        options = ["norewinds=1"] if self.kind == "pulseaudio" else []
        for sink in ("ears", "headset", "mouth"):
            self.pactl(
                "load-module", "module-null-sink", f"sink_name={sink}", "rate=48000", *options
            )
        self.pactl("load-module", "module-remap-source", "master=mouth.monitor", "source_name=mic")
        self.set_default("ears")
        self.set_default("mic", "source")

    def stop(self):
        """Kills it, as a crash would."""
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()
        for name in ("pulse/native", "pulse/pid", "pipewire-0", "bus"):
            (self._folder / name).unlink(missing_ok=True)

    def restart(self):
        self.stop()
        self.start()

    def set_default(self, name, kind="sink"):
        self._until(lambda: self._try(f"set-default-{kind}", name))
        self._until(lambda: self.pactl(f"get-default-{kind}").strip() == name)

    def pactl(self, *arguments):
        return subprocess.check_output(["pactl", *arguments], env=self._own_environment, text=True)

    def speak(self, path):
        """Starts to play a WAV file into the microphone, and returns the process that does."""
        return self._spawn("paplay", "--device=mouth", "--latency-msec=40", str(path))

    def listen(self, sink="ears"):
        options = f"--raw --format=s16le --rate={RATE} --channels=2 --latency-msec=20"
        command = "parec", f"--device={sink}.monitor", *options.split()
        return Listener(self._spawn(*command, output=subprocess.PIPE))

    def _spawn(self, *command, output=None):
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*_SYSTEM_LIBRARIES, "setpriv", "--pdeathsig", "KILL", *command],
                env=self._own_environment,
                stdout=output or log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def _try(self, *arguments):
        done = subprocess.run(["pactl", *arguments], env=self._own_environment, capture_output=True)
        return done.returncode == 0

    def _until(self, condition):
        try:
            eventually(condition, pause=0.02)
        except TimeoutError:
            raise TimeoutError((self._folder / "log").read_text()) from None


class Listener:
    """Records a sink, as rows of left and right whose full scale is 1."""

    def __init__(self, process):
        self._process, self._data = process, bytearray()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._thread.join()
        self._process.wait()

    @property
    def heard(self):
        """Everything so far."""
        data = bytes(self._data)
        return np.frombuffer(data, "<i2", len(data) // 4 * 2).reshape(-1, 2) / 32768

    def take(self, seconds):
        """Waits for the next stretch of sound, and returns it."""
        start = len(self._data) // 4
        end = start + round(seconds * RATE)
        eventually(lambda: len(self._data) // 4 >= end, pause=0.02)
        return self.heard[start:end]

    def _read(self):
        with self._process.stdout as pipe:
            while data := pipe.read1():
                self._data += data


def loudness(samples):
    """The root mean square of each channel."""
    return np.sqrt(np.mean(np.square(samples), axis=0))
