import time
from datetime import UTC, datetime

from tests.scene_sync.overte.scripting.harness import id_text, identity, on_preload
from worldbridge.scene_sync.overte.scripting.host import FIXED_DATE

TALKER = """(function () {
    this.word = "%s";
    this.preload = function (id) { print("preload", this.word, id); };
    this.unload = function (id) { print("unload", this.word, id); };
    Script.scriptEnding.connect(this, function () { print("ending", this.word); });
})"""


def test_a_script_is_a_file_or_inline_and_a_constructor_or_an_object(scripted):
    plain = "({word: 'b', preload(id) { print('preload', this.word, id); }})"
    world = scripted("a.js?v=1", plain, files={"a.js": TALKER % "a"}).advance()
    assert world.printed == [f"preload a {id_text(1)}", f"preload b {id_text(2)}"]
    assert world.warnings == []


def test_a_script_unloads_when_it_is_replaced_reloaded_or_deleted(scripted):
    world = scripted(TALKER % "a").advance()
    for change in ({"script": TALKER % "b"}, {"scriptTimestamp": 5}, {"name": "no matter"}):
        world.do(world.store.merge, identity(1), "Box", change, 0.0)
        world.advance(0.1)
    world.do(world.store.erase, identity(1))
    world.advance(0.1)
    said = [line.removesuffix(f" {id_text(1)}") for line in world.printed]
    assert said == [f"{step} {word}" for word in "abb" for step in ("preload", "unload", "ending")]


def test_timers_and_updates_follow_world_time(scripted):
    code = """
        const began = Date.now(), say = (what) => () => print(what, Date.now() - began);
        Script.setTimeout(say("once"), 500);
        Script.clearTimeout(Script.setTimeout(say("never"), 100));
        const interval = Script.setInterval(say("again"), 400);
        let total = 0;
        const add = (seconds) => { total += seconds; };
        Script.update.connect(add);
        Script.setTimeout(() => Script.clearInterval(interval), 900);
        Script.setTimeout(() => Script.update.disconnect(add), 900);
        Script.setTimeout(() => print(total.toFixed(1)), 2000);
    """
    world = scripted(on_preload(code)).advance(3)
    assert world.printed == ["again 400", "once 500", "again 800", "0.9"]


def test_a_script_that_only_polls_is_updated_less_often(scripted):
    code = """
        let count = 0;
        Script.update.connect(() => { count++; %s });
        Script.setTimeout(() => print(count), 2010);
    """
    world = scripted(on_preload(code % ""), on_preload(code % "print()")).advance(2.1)
    assert [line for line in world.printed if line] == ["22", "60"]


def test_an_error_is_named_with_its_line_and_the_script_goes_on(scripted):
    code = "Script.setTimeout(() => print('on'), 50);\n\nnull.x;"
    late = "({async preload() { await 1; throw new RangeError('late'); }})"
    files = {"a.js": on_preload(code), "b.js": late, "c.js": "(function ( {"}
    world = scripted(*files, "absent.js", files=files).advance(0.1)
    assert world.printed == ["on"]
    assert world.warnings[:3] == [
        "a script cannot be loaded: absent.js: there is no such file",
        "the script a.js failed: TypeError: cannot read property 'x' of null (line 3)",
        "the script b.js failed: RangeError: late (line 1)",
    ]
    assert world.warnings[3].startswith("the script c.js failed: SyntaxError")


def test_a_script_that_stops_itself_unloads_and_leaves_the_others(scripted):
    quitter = "({preload() { Script.stop(); }, unload() { print('bye'); }})"
    world = scripted(quitter, on_preload("Script.setTimeout(() => print('here'), 500)")).advance(1)
    assert world.printed == ["bye", "here"] and world.warnings == []


def test_leaving_unloads_every_script(scripted):
    world = scripted(TALKER % "a").advance()
    scripted()
    assert world.printed[1:] == [f"unload a {id_text(1)}", "ending a"]


def test_the_clock_and_the_seed_are_fixed_in_lockstep(scripted):
    code = "print(new Date().toISOString(), new Date().getHours(), Math.random(), Math.random())"
    first = scripted(on_preload(code), on_preload(code)).advance().printed
    date, hour, one, two = first[0].split()
    assert (date, hour) == (f"{datetime.fromtimestamp(FIXED_DATE, UTC):%F}T12:00:00.000Z", "12")
    assert 0 <= float(one) < 1 and one != two and first[0] != first[1]
    assert scripted(on_preload("Math.random()"), on_preload(code)).advance().printed == first[1:]


def test_a_visit_runs_on_the_wall_clock(scripted):
    code = "Script.setTimeout(() => print(Date.now() / 1000), 50)"
    began = time.time()
    world = scripted(on_preload(code), request={"lockstep": False})
    world.wait_until(lambda: world.printed)
    assert began < float(world.printed[0]) <= time.time()


def test_no_engine_starts_without_a_script_that_may_run(scripted):
    assert scripted({"name": "plain"}).advance(1).host.namespaces == []
    world = scripted("a.js", "b.js", enabled=False).advance(1)
    world.do(world.host.warn_if_disabled)
    assert world.host.namespaces == []
    assert world.warnings == ["scripts are turned off, so 2 did not run (scripts.enabled)"]


def test_what_other_people_wear_runs_no_script(scripted):
    world = scripted()

    def wear():
        world.store.merge(identity(1), "Box", {"script": TALKER % "a"}, 0.0)
        world.store.worn.add(identity(1))

    world.do(wear)
    assert world.advance(1).host.namespaces == []
