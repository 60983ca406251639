"""A guest of a shared room, in a process of its own. It speaks the protocol, and has no world.

It hums, holds a ball in the air, and carries its crate to wherever it is told.
"""

import asyncio
import ctypes
import itertools
import math
import multiprocessing
import time
from contextlib import suppress

import aiohttp
import psutil
from msgspec import msgpack
from opuslib_next import Encoder
from soak_parts import tones

from worldbridge.base.pose import Pose
from worldbridge.base.tracking import FINGER_ANGLES, TrackedHand, Tracking
from worldbridge.base.vectors import IDENTITY, ZERO
from worldbridge.scene_sync.owf import live_frames, messages
from worldbridge.scene_sync.owf.shared.frames import Requests, Rest, Row, Take, read_moves
from worldbridge.scene_sync.source.moves import MoveState
from worldbridge.scene_sync.source.voice_frames import SEQUENCES

BATON, FIRST_CRATE, FIRST_BALL = 10, 20, 30
"""Entities' ids. The baton is the visitor's to hold."""
_STEP, _VOICE_FRAMES = 0.05, 5
_CARRYING_STEPS = 10
_PROCESSES = multiprocessing.get_context("spawn")


class Notes(ctypes.Structure):
    """Memory that a guest shares with the soak. It has no lock, which a kill would leave held."""

    _fields_ = [
        ("crate", ctypes.c_double * 3),  # where it is told to put it
        ("baton", ctypes.c_double * 3),  # where it last saw it
        ("baton_is_held", ctypes.c_bool),
        ("saw_at", ctypes.c_double),  # the visitor's figure
        ("heard_at", ctypes.c_double),  # the visitor's voice
    ]


class Guest:
    def __init__(self, number, address):
        self.number, self._address = number, address
        self.name, self.pitch = f"Guest {number}", tones.VOICES[number]
        self.eyes, self.ball = (3.0 * number - 1.5, 1.6, -2.0), (3.0 * number - 1.5, 1.25, -1.5)
        self.notes = _PROCESSES.RawValue(Notes)

    def start(self, avatar):
        """Returns the process."""
        child = _PROCESSES.Process(target=self._run, args=(avatar,), daemon=True)
        child.start()
        return psutil.Process(child.pid)

    def _run(self, avatar):
        asyncio.run(self._keep_visiting(avatar))

    async def _keep_visiting(self, avatar):
        async with aiohttp.ClientSession() as http:
            while True:
                with suppress(aiohttp.ClientError, ConnectionError):
                    async with http.ws_connect(f"{self._address}/session") as socket:
                        await _Visit(self, socket).run(avatar)
                await asyncio.sleep(0.2)


class _Visit:
    def __init__(self, guest, socket):
        self._guest, self._socket, self._notes = guest, socket, guest.notes
        self._serials = itertools.count(1)
        self._target, self._steps_left = None, 0
        opus, samples = Encoder(tones.RATE, 1, "audio"), tones.samples_of(guest.pitch, 0.01)
        self._hum = [opus.encode(samples.tobytes(), len(samples)) for _ in range(100)][50:]

    async def run(self, avatar):
        hello = messages.Hello(messages.PROTOCOL, self._guest.name, "gen", live=1, shared=1)
        await self._socket.send_str(hello.encode())
        await self._socket.receive()  # the welcome
        await self._send(live_frames.Model(avatar))
        self._notes.baton_is_held = False
        reading = asyncio.create_task(self._read())
        try:
            due = time.monotonic()
            for step in itertools.count():
                if reading.done():
                    return reading.result()
                await self._show(step)
                await self._carry()
                due = max(due + _STEP, time.monotonic() - _STEP)
                await asyncio.sleep(due - time.monotonic())
        finally:
            reading.cancel()

    async def _read(self):
        """The visitor is whoever wears no model."""
        notes, guests = self._notes, set()
        async for message in self._socket:
            if message.type != aiohttp.WSMsgType.BINARY:
                if '"lost"' in str(message.data):
                    self._target = None  # so it carries its crate again
                continue
            for row in read_moves(message.data):
                if row.key == BATON:
                    notes.baton[:], notes.baton_is_held = row.position, row.state == MoveState.HELD
            for sender, frame in live_frames.read_batch(message.data):
                match frame:
                    case live_frames.Model(url) if url:
                        guests.add(sender)
                    case live_frames.Body() if sender not in guests:
                        notes.saw_at = time.monotonic()
                    case live_frames.Voice() if sender not in guests:
                        notes.heard_at = time.monotonic()

    async def _show(self, step):
        now, guest = time.monotonic(), self._guest
        wrist = Pose(guest.ball)
        hand = TrackedHand(wrist, (0.5 + math.sin(now) / 2,) * FINGER_ANGLES, wrist, 0.0)
        await self._send(live_frames.body_of(Tracking(Pose(guest.eyes), 0.0, 1.6, right=hand), now))
        for part in range(_VOICE_FRAMES):
            number = step * _VOICE_FRAMES + part
            opus = self._hum[number % len(self._hum)]
            await self._send(live_frames.Voice(now + part / 100, number % SEQUENCES, opus, 0.2))
        if step % 10 == 0:  # taking it anew also wins it back from whoever let it fall
            await self._take(FIRST_BALL, guest.ball)

    async def _carry(self):
        if (target := tuple(self._notes.crate)) != self._target:
            self._target, self._steps_left = target, _CARRYING_STEPS
            await self._take(FIRST_CRATE, self._guest.ball)
        elif self._steps_left:
            self._steps_left -= 1
            x, y, z = target
            row = self._row(FIRST_CRATE, (x, y + self._steps_left / 10, z))
            await self._send(Requests(moves=(row,)) if self._steps_left else Requests((Rest(row),)))

    async def _take(self, first, position):
        await self._send(Requests((Take(self._row(first, position), next(self._serials)),)))

    def _row(self, first, position):
        return Row(first + self._guest.number, MoveState.HELD, position, IDENTITY, ZERO, ZERO)

    async def _send(self, frame):
        await self._socket.send_bytes(msgpack.encode(frame))
