"""A user's source: the values that it may give, the order of its reports, and its failures."""

import asyncio
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.app import sources
from tests.support.daemon import eventually
from tests.support.scenes import sync
from worldbridge.base import silence
from worldbridge.base.async_channel import run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import Entity, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.visuals import InlineMesh, Light, Shape
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.checked import CheckedPublisher
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.messages import ConnectionStatus, VisitorPose, Warned
from worldbridge.scene_sync.source.session import Request

PLAIN = Entity(
    key=7,
    id=7,
    name="a",
    parent=3,
    position=(1.0, 2.0, 3.0),
    visible=False,
    geometry=Shape("prism", sides=5),
    light=Light(colour=(1.0, 0.5, 0.0), intensity=2.0),
    only_in_zones=(1, 2),
)


def test_numpy_values_are_the_same_as_plain_ones_and_are_copied():
    publisher, scene, position = CheckedPublisher(Limits()), Scene(), np.arange(1, 4)
    entity = Entity(
        key=np.int64(7),
        id=np.uint8(7),
        name=np.str_("a"),
        parent=np.int32(3),
        position=position,
        scale=np.ones(3, np.longdouble),
        size=[1, 1, 1],
        visible=np.False_,
        geometry=Shape("prism", sides=np.int64(5)),
        light=Light(colour=np.array([1, 0.5, 0], np.float32), intensity=np.float64(2)),
        only_in_zones=np.array([1, 2]),
    )
    publisher.replace([entity])
    publisher.describe(WorldInfo(spawn=Viewpoint(position)))
    assert publisher.entities == {7: PLAIN}
    sync(publisher, scene)
    assert scene.info.spawn.position == (1, 2, 3)

    position += 1
    publisher.replace([entity])
    sync(publisher, scene)
    assert scene.served[scene.slots[7], :3].tolist() == [2, 3, 4]
    publisher.put(structs.replace(PLAIN, visible=0))
    publisher.remove(np.int64(7))
    sync(publisher, scene)
    assert len(scene) == 0


def test_entities_still_share_their_mesh():
    publisher, mesh = CheckedPublisher(Limits()), InlineMesh(bytes(1000), bytes(12))
    publisher.replace(Entity(key=key, geometry=mesh) for key in range(2))
    assert publisher.entities[0].geometry is publisher.entities[1].geometry


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("key", -2),
        ("key", 1 << 63),
        ("key", 1.5),
        ("parent", -2),
        ("parent", None),
        ("position", np.zeros(2)),
        ("position", np.zeros((1, 3))),
        ("colour", (1, 1, 1)),
        ("name", 5),
        ("geometry", "sphere"),
        ("geometry", Shape("blob")),
        ("light", Light(intensity=1j)),
    ],
)
def test_a_value_that_cannot_work_is_refused_by_name_and_changes_nothing(field, value):
    publisher, bad = CheckedPublisher(Limits()), structs.replace(PLAIN, **{field: value})
    publisher.put(PLAIN)
    for give in (publisher.put, lambda entity: publisher.replace([entity])):
        with pytest.raises(WorldbridgeError, match=f"key {bad.key} is not valid: .*{field}"):
            give(bad)
    assert publisher.entities == {7: PLAIN}


class SourceProcess:
    """A source in a process of its own."""

    def __init__(self, source):
        name = f"{source.__module__}:{source.__name__}"
        self.link = SourceClient(Request(address="a://b", source=name, persistent=True))
        self.deltas = []

    def until(self, condition):
        def turn():
            self.deltas += filter(None, [self.link.poll(1000)])
            return condition(self.link)

        eventually(turn, pause=0.01)
        return self.link

    def whole(self):
        return self.until(lambda _: any(delta.complete for delta in self.deltas))


@pytest.fixture
def visit(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    visits = []
    yield lambda source: visits.append(SourceProcess(source)) or visits[-1]
    for made in visits:
        made.link.close()


def test_deltas_that_were_queued_do_not_undo_a_later_report(visit):
    assert visit(sources.dropped).whole().status == ConnectionStatus(
        "reconnecting", "the line is down"
    )


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (sources.negative, "the entity with key -2 is not valid"),
        (sources.unsendable, "its source crashed: TypeError"),
        (sources.unreadable, "$.info.name"),
        (sources.cancelled, "its source crashed: CancelledError"),
        (sources.misspelt, "caf? is shut"),
    ],
)
def test_a_source_that_cannot_work_fails_once(visit, source, reason):
    link = visit(source).until(lambda link: link.status.state == "failed" or link.starts > 1)
    assert reason in link.status.reason
    assert link.starts == 1


def test_a_task_that_dies_gives_a_warning_and_a_stop_of_both_processes_replaces_nothing(
    visit, caplog, monkeypatch
):
    going = visit(sources.careless)
    warning = Warned("a background task of its source failed: KeyError('oops')")
    link = going.until(lambda link: warning in link.received)
    ((pid, *_),) = going.deltas[0].labels
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    link.poll(1000)
    # Both were stopped for 18 s, and this process is the first to go on.
    monkeypatch.setattr(silence, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 18))
    link.poll(1000)
    os.kill(pid, signal.SIGCONT)
    assert (link.status.state, link.starts, caplog.messages) == ("live", 1, [])

    os.kill(pid, signal.SIGKILL)
    going.until(lambda link: link.status.state == "reconnecting")
    assert caplog.messages == ["the process that reads the world died, and is being replaced"]


def test_a_report_arrives_though_the_source_then_blocks(visit):
    link = visit(sources.blocking).until(lambda link: link.status.state == "reconnecting")
    assert (link.status.reason, link.starts) == ("dialling", 1)


def test_the_source_gets_the_latest_pose_and_outlives_a_failed_handler(visit):
    going = visit(sources.echo)
    for x in range(3):
        going.link.send(VisitorPose(Pose((x, 0, 0))))
    link = going.until(lambda link: len(link.received) == 2)
    assert [message.text for message in link.received] == [
        "at 2.0",
        "a background task of its source failed: KeyError('handler')",
    ]
    link.send(VisitorPose(Pose((7, 0, 0))))
    going.until(lambda link: Warned("at 7.0") in link.received)
    assert link.starts == 1


def test_only_a_failure_that_nothing_awaits_is_reported():
    async def main():
        with pytest.raises(KeyError):
            await asyncio.create_task(sources.fail("awaited"))
        late, grouped, inspected = (asyncio.create_task(sources.fail("seen")) for _ in range(3))
        await asyncio.wait([late, grouped, inspected])
        with pytest.raises(KeyError):
            await late
        await asyncio.gather(grouped, return_exceptions=True)
        inspected.exception()
        held = asyncio.create_task(sources.fail("held"))
        while not reported:
            await asyncio.sleep(0.01)
        assert held.done()

    reported = []
    run_child(main(), reported.append)
    assert [error.args for error in reported] == [("held",)]


def test_silence_adds_up_while_we_run_and_not_while_we_are_stopped(monkeypatch):
    times = [0, 18, 3600, *np.arange(3600.5, 3620, 0.5)]
    monkeypatch.setattr(silence, "time", SimpleNamespace(monotonic=iter(times).__next__))
    quiet = silence.Silence()
    assert next(now for now in times[1:] if quiet.exceeds(15)) == 3613.5
