from tests.scene_sync.overte.scripting.harness import id_text, identity, on_preload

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
