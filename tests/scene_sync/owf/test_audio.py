import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.scene_sync.owf.kit import LIMITS, Shown, box, manifest, save, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.owf.abc_notation import read_tune
from worldbridge.scene_sync.owf.server import Server
from worldbridge.scene_sync.owf.values import FormatError

TOUR = {"name": "round", "waypoints": [{"position": [0, 2, 0], "look_at": [0, 0, -1]}]}


@pytest.mark.parametrize(
    ("source", "recipe"),
    [
        ({"Wind": {"speed": 0.8, "gustiness": 7}}, Recipe("wind", 0.8, 1.0)),
        ({"Rain": {"intensity": None}}, Recipe("rain")),
        ({"Forest": {"bird_density": 0.1, "wind": 0.2}}, Recipe("forest", 0.1, 0.2)),
        ({"Ocean": {"wave_size": 1}}, Recipe("ocean", 1.0)),
        ({"Cave": {"drip_rate": 0.3, "resonance": 0.4}}, Recipe("cave", 0.3, 0.4)),
        ({"Stream": {"flow_rate": 0.6}}, Recipe("stream", 0.6)),
        ({"Water": {"turbulence": -1}}, Recipe("water", 0.0)),
        ({"Fire": {"intensity": 0.7, "crackle": 0.9}}, Recipe("fire", 0.7, 0.9)),
        ({"Hum": {"frequency": 60, "warmth": 0}}, Recipe("hum", detail=0, frequency=60)),
        ({"WindEmitter": {"pitch": 2}}, Recipe("whistle", frequency=1000)),
        ({"Custom": {"waveform": "saw"}}, Recipe("saw", frequency=1000, filter="lowpass")),
        ({"Abc": {"notation": "A2"}}, Recipe("tune", notes=((0, 0.5, 440),))),
    ],
)
def test_each_source(source, recipe):
    sound = Shown(manifest(box(1, "a", audio={"source": source})))["a"].sound
    assert (sound.recipe, sound.positional, sound.category) == (recipe, False, "music")


def test_upstreams_conformance_world(shared):
    shown = Shown(json.loads((shared / "owf/conformance/hierarchy_tours.json").read_text()))
    sounds = [entity.sound for entity in shown.publisher.entities.values() if entity.sound]
    assert sorted(
        (s.recipe.kind, s.volume, s.positional and s.range, s.falloff) for s in sounds
    ) == [
        ("fire", 0.8, 10, "inverse"),
        ("stream", 0.5, 15, "linear"),
        ("wind", 0.4, False, "inverse"),
    ]
    (tour,) = shown.publisher.info.tours
    assert (tour.mode, tour.stops[2].caption, tour.stops[2].pause) == ("fly", "Overlook", 2)
    assert not shown.warnings


def test_a_bad_part_is_named_and_costs_only_itself():
    shown = Shown(
        manifest(
            box(1, "a", audio={"source": "Kazoo"}, modulations=[{"target": "scale", "signal": 1}]),
            box(2, "b", **{"ext-worldbridge": {"sound": "../secret.wav"}}),
            ambience=[{"source": "Silence"}, {"source": "Rain", "volume": -1}, {"source": "Wind"}],
            soundtrack={"bpm": "fast"},
            tours=[TOUR | {"waypoints": []}, TOUR],
        )
    )
    info = shown.publisher.info
    assert (shown["a"].kind, shown["a"].sound, shown["b"].sound) == ("cuboid", None, None)
    assert (len(info.ambience), len(info.tours), info.soundtrack) == (1, 1, None)
    causes = ["Kazoo", "no signal", "outside", "volume", "bpm", "waypoints"]
    assert all(cause in text for cause, text in zip(causes, shown.warnings, strict=True))


@asynchronous
async def test_a_room_serves_sounds_and_their_new_files_but_no_source_that_is_unknown(tmp_path):
    file = {"source": {"File": {"path": "a.wav", "looping": False}}}
    world = manifest(
        box(1, "a", audio=file),
        box(2, "b", **{"ext-worldbridge": {"sound": {"path": "a.wav", "volume": 0.5}}}),
        box(3, "c", audio={"source": "Kazoo"}, modulations=[{"target": "size", "signal": "beat"}]),
        ambience=[file, {"source": "Kazoo"}],
        soundtrack={"path": "a.wav"},
    )
    (save(tmp_path, world) / "assets").mkdir()
    (tmp_path / "assets/a.wav").write_bytes(b"1")
    server = Server(tmp_path, LIMITS)
    assert b"Kazoo" not in server.room.revision.encoded
    assert server.room.revision.entities[3]["modulations"] == []
    async with (
        server.listening("127.0.0.1", 0) as (host, port),
        visiting(f"ws://{host}:{port}") as visit,
    ):
        publisher = visit.session.publisher

        def files():
            sounds = visit.entities["a"].sound, visit.entities["b"].sound
            return {
                one.file for one in (*sounds, *publisher.info.ambience, publisher.info.soundtrack)
            }

        (first,) = files()
        assert first.kind == "sound" and first.url.startswith(f"http://{host}:{port}/")
        (tmp_path / "assets/a.wav").write_bytes(b"22")
        save(tmp_path, world | {"tours": [TOUR]})
        await visit.until(lambda: first not in files() and publisher.info.tours)


def played(notation):
    """Each note as semitones from middle C, and its length in eighths at the usual tempo."""
    return [
        (round(12 * math.log2(hertz / 440)) + 9 if hertz else None, approx(seconds * 4))
        for _, seconds, hertz in read_tune(notation)
    ]


@pytest.mark.parametrize(
    ("notation", "notes"),
    [
        ("X:1\nT:Title\nK:D\nF c' C,/ z2|]", [(6, 1), (25, 1), (-11, 0.5), (None, 2)]),
        ("K:Gm\nB =B B|B ^^C", [(10, 1), (11, 1), (11, 1), (10, 1), (2, 1)]),
        ("L:1/4\nQ:1/4=60\nK:Ador\nF3/2 % slow", [(6, 6)]),
        ('"Am"[CE]2 C>D E-E', [(0, 2), (4, 2), (0, 1.5), (2, 0.5), (4, 2)]),
        ("(3CDE F", [(0, 2 / 3), (2, 2 / 3), (4, 2 / 3), (5, 1)]),
        ("C|:D|1E:|2F||", [(0, 1), (2, 1), (4, 1), (2, 1), (5, 1)]),
    ],
)
def test_abc_notation(notation, notes):
    assert played(notation) == notes


@pytest.mark.parametrize(
    ("notation", "cause"),
    [("", "from 1 to"), ("C(5D", "at '5D'"), ("V:1\nC\nV:2\nD", "voice"), ("K:H\nC", "key")],
)
def test_a_tune_that_would_be_played_wrongly_is_refused(notation, cause):
    with pytest.raises(FormatError, match=cause):
        read_tune(notation)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(st.text("Cgz^_,'/0123[]|:()<>-\nKLQ= ", max_size=12))
def test_any_text_is_a_tune_of_real_notes_or_is_refused(text):
    try:
        notes = read_tune(text)
    except FormatError as error:
        assert "tune" in str(error)
    else:
        assert all(seconds > 0 and 0 <= hertz < 24_000 for _, seconds, hertz in notes)
