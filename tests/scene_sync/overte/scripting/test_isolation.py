from tests.scene_sync.overte.scripting.harness import on_preload
from worldbridge.scene_sync.overte.scripting.diagnostics import MOST_LINES, Diagnostics, Print
from worldbridge.scene_sync.source.messages import Logged


def test_a_missing_name_does_nothing_at_any_depth_and_is_reported_once(scripted):
    code = """
        Midi.ports.first.open().closed.connect(print);
        Midi.ports.volume = new Midi.ports.Thing(1);
        for (const each of Script.nonsense()) print("never");
        print("went on");
    """
    world = scripted("a.js", "a.js", files={"a.js": on_preload(code)}).advance()
    assert world.printed == 2 * ["went on"]
    assert world.warnings == [
        f"the script a.js uses {name}, which does nothing here"
        for name in ("Midi.ports", "Script.nonsense")
    ]


def test_a_feature_test_finds_what_is_lacking(scripted):
    code = """print(typeof Midi, typeof window, typeof module, typeof Script.nonsense,
        Script.other === undefined, typeof Script.include, typeof ask, typeof host, typeof std)"""
    world = scripted(on_preload(code)).advance()
    assert world.printed == ["undefined " * 4 + "true function" + " undefined" * 3]
    assert world.warnings == []


def test_each_script_has_its_own_globals(scripted):
    code = "mine = %d; Midi = mine; Script.setTimeout(() => print(mine, Midi, typeof his), 50);"
    world = scripted(on_preload(code % 1), "var his = 1;" + on_preload(code % 2)).advance(0.1)
    assert world.printed == ["1 1 undefined", "2 2 number"]


def test_a_hidden_global_is_a_script_s_own_too(scripted):
    hider = "Reflect.defineProperty(globalThis, 'hidden', {value: 1, configurable: true});"
    look = "Script.setInterval(() => print(typeof hidden), 100);"
    world = scripted(on_preload(hider + look), on_preload(look)).advance(0.2)
    assert world.printed == 2 * ["number", "undefined"]


def test_a_script_cannot_change_what_others_use(scripted):
    vandal = """
        Array.prototype.push = JSON.stringify = Map.prototype.get = Math.floor = null;
        JSON = print = console.log = Script.update.connect = null;
        Object.prototype.toJSON = Object.prototype.toString = 1;
        Object.getPrototypeOf([].values()).next = Script.setTimeout = Error.prepareStackTrace = 1;
    """
    other = """
        function Own() {}
        Own.prototype.toString = () => "own";
        const error = Object.assign(new Error(), { name: "Named" });
        console.log(JSON.stringify([...[Math.floor(1.5)]]), new Own(), error);
    """
    world = scripted(on_preload(vandal), on_preload(other)).advance(0.1)
    assert world.printed == ["[1] own Named"] and world.warnings == []


def test_a_promise_runs_as_the_script_that_made_it(scripted):
    code = "Promise.resolve().then(() => 0).then(() => print(%d))"
    world, speakers = scripted(on_preload(code % 1), on_preload(code % 2)), []
    world.host.handle(Print, lambda script, said: speakers.append((script.entity[-1], said.text)))
    world.advance()
    assert speakers == [(1, "1"), (2, "2")]


def test_the_log_takes_a_bounded_number_of_short_plain_lines(scripted):
    world = scripted(on_preload("for (let n = 0; n < 300; n++) print('\\x1b'.repeat(1000))"))
    world.host.handle(Print, world.host.namespace(Diagnostics)._print)
    lines = [message.text for message in world.advance().messages if isinstance(message, Logged)]
    assert len(lines) == MOST_LINES
    assert lines[0].endswith(": " + " " * 300)
