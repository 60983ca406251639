"""Discover a room, sync it, and see it in stereo in a real OpenXR runtime."""

import subprocess
from contextlib import contextmanager

import pytest
import trimesh

from tests.end_to_end import watching as see
from tests.end_to_end.watching import BLUE, GREEN, GREY, RED, card, projected
from tests.rig import remote
from tests.support.daemon import PROGRAM, eventually, model, write_world
from worldbridge.control import client
from worldbridge.settings import change_setting

pytestmark = pytest.mark.rig
BALL = (0.2, 0.1, -1.0)


def save_red_ball(path):
    def make_unlit(tree):
        tree["materials"][0]["extensions"] = {"KHR_materials_unlit": {}}

    ball = trimesh.creation.icosphere(3, 0.05)
    paint = trimesh.visual.material.PBRMaterial(baseColorFactor=(255, 0, 0, 255))
    ball.visual = trimesh.visual.TextureVisuals(material=paint)
    path.parent.mkdir(parents=True)
    path.write_bytes(trimesh.exchange.gltf.export_glb(ball, tree_postprocessor=make_unlit))


@contextmanager
def serving(world):
    with subprocess.Popen([*PROGRAM, "serve", world, "--port", "4871"]) as server:
        try:
            yield
        finally:
            server.kill()


def test_a_room_is_found_seen_used_edited_and_outlives_every_part(tmp_path):
    folder = tmp_path / "room.world"
    save_red_ball(folder / "assets" / "ball.glb")
    click = {"on": {"event": "click"}, "action": {"action": "hide"}}
    things = [
        see.floor(),
        model(1, "ball.glb", (BALL[0], see.EYE_HEIGHT + BALL[1], BALL[2])),
        card(2, GREEN, x=-0.6, triggers=[click]),
    ]
    world = write_world(folder, things, "Ball room", camera=see.CAMERA)
    change_setting("discovery.auto_join", True)
    in_both_eyes = [projected(BALL, side) for side in (0, 1)]
    assert in_both_eyes[0][0] - in_both_eyes[1][0] > 15

    with see.clean_daemon(tmp_path) as daemon:
        with serving(world), see.wearing() as rig:
            assert daemon.live_world().name == "Ball room"
            see.wait_to_see(RED, in_both_eyes)

            rig.head.set(orientation=remote.yaw(15))
            rig.send()
            see.wait_to_see(RED, [projected(BALL, side, yaw=15) for side in (0, 1)], within=2.5)
            rig.head.set(orientation=remote.yaw(0))
            rig.right.pose.set((-0.6, see.EYE_HEIGHT, 0), remote.yaw(0))
            rig.send()
            see.wait_to_see(RED, in_both_eyes)
            assert all(see.in_eyes(GREEN))

            rig.right.trigger = 1.0
            rig.send()
            eventually(lambda: not any(see.in_eyes(GREEN)))

            # A mid grey comes out as it went in only if it is encoded exactly once.
            things.append(card(3, GREY, y=-0.6))
            write_world(folder, things, "Ball room", camera=see.CAMERA)
            see.wait_to_see(GREY, [projected((0, -0.6, -2), side) for side in (0, 1)])

        eventually(lambda: client.status().worlds[0].state == "reconnecting")
        assert all(see.in_eyes(RED))
        remote.service("kill")
        eventually(lambda: client.status().headset == "absent")

        write_world(folder, [*things, card(4, BLUE, y=0.8)], "Ball room", camera=see.CAMERA)
        remote.service("start")
        with serving(world), see.wearing():
            see.wait_to_see(BLUE, [projected((0, 0.8, -2), side) for side in (0, 1)])
            see.wait_to_see(RED, in_both_eyes)
            assert not any(see.in_eyes(GREEN))
            status = client.status()
            assert (status.headset, status.worlds[0].state) == ("running", "live")
