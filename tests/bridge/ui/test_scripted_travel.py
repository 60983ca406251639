"""Scripts in whole programs: a visit with its question and its history, and the commands."""

import json

from pytest import approx

from worldbridge import cli
from worldbridge.app import scripts

BUILDER = """({
    preload(id) {
        Entities.addEntity({type: "Box", name: "stage", dimensions: [4, 1, 4]});
        Script.setTimeout(() => Entities.addEntity({type: "Box", name: "late"}), 2000);
    },
    enterEntity() { Entities.addEntity({type: "Zone", name: "sky"}); location.goBack(); },
    clickDownOnEntity() {
        MyAvatar.position = [Math.random(), 1.5, 1];
        location = "hifi://elsewhere";
    },
})"""


def write_export(path, script=BUILDER):
    hall = {"type": "Zone", "name": "hall", "dimensions": [9, 9, 9], "script": script}
    path.write_text(json.dumps({"Entities": [hall], "Paths": {"/": "/0,0,0"}}))
    return str(path)


def test_a_visit_arrives_to_built_scenery_is_asked_before_going_back_and_reloads(
    start, yard, tmp_path, monkeypatch
):
    monkeypatch.setattr(scripts, "ARRIVAL_SECONDS", 120)  # the machine may be busy
    user = start(yard)
    app, scripted = user.app, write_export(tmp_path / "hall.json")
    user.until(lambda: app.world.simulation.eyes.position[0] > 1, move=(1, 0, 0))
    user.frame()
    left_at = app.world.simulation.eyes.position
    app.join(scripted)
    user.until(lambda: app.world.address == scripted)
    assert app.world.scene.find("sky") is not None and app.previous.address == yard
    assert app.world.simulation.eyes.position[1] == approx(2.2)
    user.until(lambda: user.sees("wants to send you back"))

    write_export(tmp_path / "hall.json", BUILDER.replace('"sky"', '"new sky"'))
    user.until(lambda: app.world.scene.find("new sky") is not None)
    assert app.world.scene.find("sky") is None

    for _ in range(45):  # an earlier click is no answer
        user.frame()
    user.choose("Go")
    user.until(lambda: app.world.address == yard and app.previous is None)
    assert app.world.simulation.eyes.position == approx(left_at, abs=0.1)


def test_inspect_lets_time_pass_counts_scripts_and_can_leave_them_out(tmp_path, capsys):
    def inspect(*options):
        assert cli.run(["inspect", write_export(tmp_path / "hall.json"), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    report = inspect("--time", "2.1")
    assert {e["name"] for e in report["entities"] if e.get("local")} == {"stage", "sky", "late"}
    assert report["scripts"] == {"running": 1, "failed": 0} and not report["warnings"]
    report = inspect("--no-scripts")
    assert len(report["entities"]) == 1 and report["scripts"] == {"running": 0, "failed": 0}
    assert ["1 did not run" in warning for warning in report["warnings"]] == [True]


def test_play_prints_teleports_and_travel_the_same_each_time(tmp_path, capsys):
    (steps := tmp_path / "steps.jsonl").write_text('{"t": 1, "click": "hall"}\n{"t": 2}')
    runs = []
    for _ in range(2):
        assert cli.run(["play", write_export(tmp_path / "hall.json"), "--script", str(steps)]) == 0
        runs.append([json.loads(line) for line in capsys.readouterr().out.splitlines()])
    lines = {line["event"]: line for line in runs[0]}
    assert runs[0] == runs[1] and lines["travel"]["address"] == "hifi://elsewhere"
    assert lines["teleport"]["position"][1:] == [2.2, 1]
