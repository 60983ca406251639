"""The commands that need no daemon and no display."""

import gzip
import json
import math
import subprocess
import sys
import uuid
import zipfile

import pytest

from tests.support.daemon import box, model, write_ball, write_world
from worldbridge import cli
from worldbridge.system.bookmarks import bookmarks_path


@pytest.fixture
def report(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert cli.run([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("options", [[], ["--units", "in", "--up", "z", "--time", "2.5"]])
def test_a_model_is_inspected_without_numba_and_with_the_same_result(report, tmp_path, options):
    write_ball(path := tmp_path / "ball.glb", 2, 0.37)
    program = "import sys; sys.modules['numba'] = None; from worldbridge.cli import main; main()"
    command = [sys.executable, "-P", "-c", program, "inspect", path, "--json", *options]
    interpreted = subprocess.run(command, capture_output=True, text=True, check=False)
    assert interpreted.stderr == ""
    unmarked = path.rename(path.with_suffix(""))  # which might be a world, so kernels run
    assert json.loads(interpreted.stdout) == report("inspect", unmarked, *options)


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help(name, capsys):
    for arguments in ([name, "-h"], ["help", name]):
        assert cli.run(arguments) == 0
        assert f"worldbridge {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("status", 1, "not running"),
        ("join demo", 1, "not running"),
        ("stop", 1, "not running"),
        ("stauts", 2, "Did you mean 'status'?"),
        ("inspect", 2, "ADDRESS"),
        ("inspect ./nowhere.world", 1, "nowhere.world"),
        ("inspect ~no-such-user/a.glb", 1, "no such file"),
        ("inspect caf\udce9.glb", 1, "not UTF-8"),
        ("inspect demo --map-url http://x/=~no-such-user", 2, "no folder"),
        ("serve ws://127.0.0.1:9", 1, "not a file or folder"),
        ("inspect ws://", 1, "names no host"),
        ("inspect demo --map-url x", 2, "PREFIX=FOLDER"),
        ("inspect demo --map-url http://x/=/nowhere", 2, "no folder /nowhere"),
        ("screenshot -o a.png --size 0x9", 2, "WIDTHxHEIGHT"),
        ("bookmark remove home", 1, "no bookmark called home"),
        ("settings link.colour", 1, "no setting link.colour"),
        ("service", 2, "command"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(arguments, status, cause, capsys):
    assert cli.run(arguments.split()) == status
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


def test_inspect_reports_world_space_and_exact_bounds(tmp_path, report):
    triangles = write_ball(tmp_path / "a.world/assets/ball.glb", 4, radius=1)
    turned = model(3, "ball.glb", (0, 10, 0))
    turned["transform"]["rotation_degrees"] = [45, 0, 45]
    hidden = box(4, (99, 0, 0))
    hidden["transform"]["visible"] = False
    entities = [box(1, (1, 0, 0)), box(2, (2, 0, 0), parent=1), turned, hidden, model(5, "no.glb")]
    found = report("inspect", write_world(tmp_path / "a.world", entities))
    rows = [
        (e["id"], e["parent"], e["position"], e["visible"], e["triangles"])
        for e in found["entities"]
    ]
    assert rows[:4] == [
        (1, None, [1, 0, 0], True, 12),
        (2, 1, [3, 0, 0], True, 12),
        (3, None, [0, 10, 0], True, triangles),
        (4, None, [99, 0, 0], False, 12),
    ]
    assert found["triangles"] == sum(row[-1] for row in rows)
    assert math.dist(found["bounds"][1], (3.5, 11, 1)) < 0.005
    assert ["no.glb" in warning for warning in found["warnings"]] == [True]


def test_a_recording_that_will_not_be_made_is_warned_of(tmp_path, report):
    address = write_world(tmp_path / "a.world", [box(1)])
    (warning,) = report("inspect", address, "--record", tmp_path / "visit.rec")["warnings"]
    assert "nothing is recorded" in warning


def test_a_broken_model_is_an_error_when_it_is_the_address(tmp_path, capsys):
    write_ball(path := tmp_path / "ball.glb")
    path.write_bytes(path.read_bytes()[:300])
    assert cli.run(["inspect", str(path)]) == 1
    assert "ball.glb" in capsys.readouterr().err


def test_a_worlds_text_cannot_steer_the_terminal(tmp_path, capsys):
    address = write_world(tmp_path / "a.world", [box(1)], name="\x1b]0;title\x07\x9b2J")
    assert cli.run(["inspect", address]) == 0
    assert not set("\x1b\x07\x9b") & set(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("folder", "manifest", "address"),
    [
        ("Été à Zürich.WORLD", "manifest.json", ""),
        ("100% #1.world", "Manifest.JSON", ""),
        ("a b.world", "MANIFEST.json", "MANIFEST.json"),
    ],
)
def test_a_world_from_any_editor_reads_like_a_clean_one(
    tmp_path, report, folder, manifest, address
):
    entities = [box(1, name="Crème brûlée"), model(2, "Boule à thé.GLB", (0, 3, 0))]
    for place in ("clean.world", folder):
        write_ball(tmp_path / place / "assets/Boule à thé.GLB")
    clean = report("inspect", write_world(tmp_path / "clean.world", entities))
    document = json.loads((tmp_path / "clean.world/manifest.json").read_text())
    text = json.dumps(document, indent=2, ensure_ascii=False)
    (tmp_path / folder / manifest).write_text(text, "utf-8-sig", newline="\r\n")
    assert clean["triangles"] == 92
    assert report("inspect", tmp_path / folder / address) == clean


EXPORT = {"Entities": [{"id": str(uuid.UUID(int=1)), "type": "Box", "name": "Thé"}]}
MANIFEST = {"version": 3, "meta": {"name": "Thé"}, "entities": [box(1, name="Thé")]}
TEXTS = {
    ".json": json.dumps(EXPORT, indent=1, ensure_ascii=False),
    ".json.gz": json.dumps(EXPORT, indent=1, ensure_ascii=False),
    ".zip": json.dumps(MANIFEST, indent=1, ensure_ascii=False),
    ".obj": "v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n",
}


@pytest.mark.parametrize("ending", TEXTS)
def test_a_single_file_from_any_editor_reads_like_a_clean_one(tmp_path, report, ending):
    def inspect(name, data, member):
        if ending == ".zip":
            with zipfile.ZipFile(tmp_path / name, "w") as archive:
                archive.writestr(member, data)
        else:
            (tmp_path / name).write_bytes(gzip.compress(data) if ending == ".json.gz" else data)
        found = report("inspect", tmp_path / name)
        return found["triangles"], found["bounds"], found["warnings"]

    clean = inspect(f"clean{ending}", TEXTS[ending].encode(), "manifest.json")
    marked = TEXTS[ending].replace("\n", "\r\n").encode("utf-8-sig")
    assert clean[0] > 0
    assert inspect(f"À moi{ending.upper()}", marked, "À moi.world/Manifest.JSON") == clean


def test_the_cache_fills_and_is_cleared(tmp_path, report):
    write_ball(tmp_path / "ball.glb")
    assert report("inspect", tmp_path / "ball.glb")["triangles"] == 80
    size = report("cache")["bytes"]
    assert size > 0
    assert report("cache", "prune")["freed"] == 0
    assert report("cache", "clear")["freed"] == size
    assert report("cache")["bytes"] == 0


def test_bookmarks_are_kept_and_their_secrets_are_not_shown(report):
    for name, address in (("Home", "demo"), ("Den", "ws://127.0.0.1:9#pin=1234"), ("HOME", "demo")):
        assert cli.run(["bookmark", "add", name, address]) == 0
    assert report("bookmark") == [
        {"name": "Den", "address": "ws://127.0.0.1:9"},
        {"name": "HOME", "address": "demo"},
    ]
    assert bookmarks_path().stat().st_mode & 0o077 == 0
    assert cli.run(["bookmark", "remove", "den"]) == 0
    assert len(report("bookmark", "list")) == 1


@pytest.mark.parametrize("text", ['{"version": 1, "places": [', '{"version": 2, "marks": {}}'])
def test_bookmarks_that_cannot_be_read_are_not_overwritten(text):
    bookmarks_path().parent.mkdir(parents=True)
    bookmarks_path().write_text(text)
    assert cli.run(["bookmark", "add", "Home", "demo"]) == 1
    assert bookmarks_path().read_text() == text


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.world/manifest.json", '{"version": 3, "entities": []}', "utf-16-be"),
        ("a.json", '{"version": 3, "entities": []}', "utf-16-le"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "utf-16-le"),
    ],
)
def test_utf16_without_its_mark_is_named_as_the_cause(tmp_path, capsys, name, text, encoding):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert cli.run(["inspect", str(tmp_path / name)]) == 1
    assert "UTF-16 without a byte order mark" in capsys.readouterr().err
