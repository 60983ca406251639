"""A program written against a release keeps working."""

import json

import msgspec
import pytest

from tests.released import surface
from tests.support.daemon import box, write_world
from worldbridge import api


@pytest.fixture
def promised(release):
    return json.loads((release / "surface.json").read_text())


def test_every_command_and_flag_is_still_there(promised):
    assert set(promised["commands"]) - set(surface.commands()) == set()


def test_every_python_name_is_still_there(promised):
    assert set(promised["python"]) - set(surface.python_names()) == set()


@pytest.mark.rig
def test_every_json_key_and_socket_message_is_still_there(promised, tmp_path):
    assert set(promised["json"]) - set(surface.json_keys(tmp_path)) == set()


def test_every_setting_still_takes_what_it_took(promised):
    for key, values in promised["settings"].items():
        for value in values:
            table = value
            for part in reversed(key.split(".")):
                table = {part: table}
            try:
                read = msgspec.json.decode(
                    msgspec.json.encode(msgspec.convert(table, api.Settings))
                )
            except msgspec.ValidationError as error:
                # Some bounds depend on a neighbour, such as the fewest pieces on the most.
                assert "Expected" not in str(error) and "unknown" not in str(error), key
                continue
            for part in key.split("."):
                read = read[part]
            assert read == value, key


def test_a_visits_scene_has_the_arrays_that_the_manual_names(tmp_path):
    entities = [box(1, (1, 2, 3), (2, 4, 6)), box(2, (0, 1, 0), parent=1)]
    with api.open_world(write_world(tmp_path / "a.world", entities)) as visit:
        scene = visit.scene
        first, second = scene.find("box 1"), scene.find("box 2")
        assert sorted(scene.served_slots()) == sorted([first, second])
        assert scene.find("nothing") is None
        assert tuple(scene.position(second)) == (1, 3, 3)
        assert scene.world[first].tolist() == [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3]]
        assert scene.boxes[first].tolist() == [[0, 0, 0], [2, 4, 6]]
        assert scene.shown[first]
        assert scene.values["name"][second] == "box 2"
        assert isinstance(scene.values["geometry"][first], api.Shape)
        components = "id kind material playback text light emitter zone only_in_zones billboard"
        components += " motion behaviours triggers body breakable surface"
        assert set(components.split()) <= set(scene.values)


async def every_part_of_a_session(session):
    import asyncio

    def ball(key, name):
        return api.Entity(key=key, name=name, geometry=api.Shape("sphere"))

    session.report("reconnecting", "a trial")
    session.warn(f"asked for {session.request.address}")
    session.publisher.describe(api.WorldInfo(name="Trial"))
    session.publisher.replace([ball(1, "kept"), ball(2, "removed")])
    session.publisher.remove(2)
    session.publisher.complete()
    while not session.leaving.is_set():
        if session.visitor is not None and round(session.visitor.position[0]) == 40:
            session.publisher.put(
                ball(3, f"seen, with a rotation of {len(session.visitor.rotation)}")
            )
        await asyncio.sleep(0.02)


def test_a_session_has_what_the_manual_names(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    with api.open_world("trial://x", source=every_part_of_a_session) as visit:
        assert (visit.name, visit.warnings) == ("Trial", ["asked for trial://x"])
        visit.move_to((40, 2, 0))
        for _ in range(600):
            visit.run(0.1, real_time=True)
            if len(visit.entities()) > 1:
                break
        assert [e.name for e in visit.entities()] == ["kept", "seen, with a rotation of 4"]
