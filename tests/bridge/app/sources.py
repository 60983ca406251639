"""Sources for test_sources.py. They are apart, so that their processes import little."""

import asyncio
import os
import time

import numpy as np

from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.source.messages import VisitorPose


async def dropped(session):
    session.publisher.replace(Entity(key=key) for key in np.arange(1000))
    session.report("reconnecting", "the line is down")


async def blocking(session):
    session.report("connecting", "starting")
    session.report("reconnecting", "dialling")
    time.sleep(60)


async def echo(session):
    def on_pose(message):
        session.warn(f"at {message.eyes.position[0]}")
        raise KeyError("handler")

    session.handle(VisitorPose, on_pose)


async def negative(session):
    session.publisher.put(Entity(key=-2))


async def unsendable(session):
    session.publisher.info = WorldInfo(name=object())


async def unreadable(session):
    session.publisher.info = WorldInfo(name=5)


async def cancelled(_):
    (task := asyncio.create_task(asyncio.sleep(9))).cancel()
    await task


async def misspelt(_):
    raise WorldbridgeError(os.fsdecode(b"caf\xe9 is shut"))


async def fail(word):
    raise KeyError(word)


async def careless(session):
    held = asyncio.create_task(fail("oops"))
    session.publisher.replace([Entity(key=os.getpid())])
    await session.leaving.wait()
    held.cancel()
