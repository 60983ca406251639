import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.cache.sites import HOME, reply, site
from tests.scene_sync.overte.scripting.harness import on_preload
from worldbridge.cache.settings import Access, Limits
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.overte.scripting import roster


@pytest.fixture
def serve(engine):
    runner, stack = engine[0], AsyncExitStack()
    yield lambda answer: runner.run(stack.enter_async_context(site(answer)))
    runner.run(stack.aclose())


def test_an_included_file_declares_names_once_and_keeps_its_own_paths(scripted, tmp_path):
    files = {
        "lib/a.js": "'use strict';\nvar one = 1;\nconst two = 2;\nclass Three {}\n"
        "function where() { return Script.resolvePath('../x.png?v=1'); }\n"
        "Script.include('b.js'); print('a');",
        "lib/b.js": "Script.include('./a.js'); print('b');",
    }
    code = """
        Script.include(["lib/a.js", "lib/b.js"], () => print("called back"));
        print(one, two, Three.name);
        Script.setTimeout(() => print(where(), Script.resolvePath("y/./z/..")), 10);
    """
    world = scripted(on_preload(code), files=files).advance(0.1)
    folder = tmp_path.as_uri()
    assert world.printed == [
        "b",
        "a",
        "1 2 Three",
        "called back",
        f"{folder}/x.png?v=1 {folder}/y/",
    ]
    assert world.warnings == []


def test_an_included_file_shares_its_names_however_they_are_declared(scripted):
    library = """const a = 1, // the first
              b = 2; const {c, x: d} = {c: 3, x: 4}, [größe] = [5]
        let n = 0
        async function count() { const inner = true; n += 1; }"""
    code = "Script.include('a.js'); n = 5; count(); print(a, b, c, d, größe, n, typeof inner)"
    other = on_preload("print(typeof a)")
    world = scripted(on_preload(code), other, files={"a.js": library}).advance()
    assert world.printed == ["1 2 3 4 5 6 undefined", "undefined"] and not world.warnings


def test_a_file_name_with_brackets_is_not_taken_for_code(scripted):
    world = scripted("door (1).js?v=2", files={"door (1).js": on_preload("print('door')")})
    assert world.advance().printed == ["door"]


def test_an_empty_path_is_the_scripts_own_address_with_its_query(scripted, tmp_path):
    world = scripted("a.js?n=1", files={"a.js": on_preload('print(Script.resolvePath(""));')})
    assert world.advance().printed == [f"{tmp_path.as_uri()}/a.js?n=1"]


def test_modules_may_be_json_and_may_require_each_other(scripted):
    files = {
        "m/a.js": "exports.early = 1; exports.b = require('./b.js'); exports.late = 2;",
        "m/b.js": "module.exports = [Object.keys(require('./a.js')), require('../c.json').n];",
        "c.json": '{"n": 3}',
    }
    code = """
        const a = Script.require("./m/a.js");
        print(JSON.stringify(a), a === Script.require(Script.resolvePath("m/a.js")));
        a.late = "changed";
        try { Script.require("./absent.js"); } catch (error) { print(error.message); }
    """
    world = scripted(on_preload(code), on_preload(code), files=files).advance()
    assert world.printed == 2 * [
        '{"early":1,"b":[["early"],3],"late":2} true',
        "it cannot require absent.js: there is no such file",
    ]


def test_a_script_reads_only_what_its_world_may(scripted, serve, tmp_path):
    url, requests = serve(lambda _: reply(b"1"))
    files = {"world/in.json": "1", "world/notes.txt": "1", "out.json": "1"}
    code = """for (const name of ["world/in.json", "world/notes.txt", "out.json", "%s/a.json"]) {
        try { print(Script.require(name)); } catch (error) { print(error.message); }
    }"""
    script = on_preload(code % url)
    local = scripted(script, files=files, origin=Origin(folder=str(tmp_path / "world"))).advance()
    assert local.printed[0] == "1" and "but .js and .json" in local.printed[1]
    assert "outside the world's folder" in local.printed[2]
    requests.clear()
    remote = scripted(script, origin=Origin(hosts=("world.test",))).advance()
    assert all("may not read local files" in line for line in remote.printed[:3])
    assert "private" in remote.printed[3] and requests == []


def test_a_slow_file_delays_only_its_script_which_then_starts_again(scripted, serve):
    release = asyncio.Event()

    async def answer(_):
        await release.wait()
        return reply(b"7")

    url, requests = serve(answer)
    slow = on_preload(f"const name = '{url}/a.json'; print('began'); print(Script.require(name))")
    other = on_preload("Script.setTimeout(() => print('other'), 100)")
    world = scripted(slow, other, origin=HOME, request={"lockstep": False})
    world.wait_until(lambda: world.printed)
    release.set()
    world.wait_until(lambda: "7" in world.printed)
    assert world.printed == ["other", "began", "7"] and len(requests) == 1
    assert world.warnings == []


def test_files_are_limited_in_size_and_in_number(scripted):
    small = {"access": Access(limits=Limits(script_bytes=50))}
    world = scripted("a.js", "();" * 20, files={"a.js": " " * 51}, request=small).advance()
    assert len(world.warnings) == 2 and all("limits.script_bytes" in w for w in world.warnings)
    greedy = on_preload("for (let n = 0; ; n++) try { Script.require(`./${n}`); } catch {}")
    assert scripted(greedy).advance().warnings[0].endswith("100 files (scripts.files)")
    world = scripted("a.js?1", "a.js?2", fetches=1).advance()
    assert len(world.warnings) == 1 and "scripts.fetches" in world.warnings[0]


def test_a_script_whose_files_are_always_late_is_stopped(scripted, serve, monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE", 0.0)
    url, requests = serve(lambda _: reply(b"7"))
    code = f"const name = '{url}/a.json?' + Date.now(); Script.require(name)"
    world = scripted(on_preload(code), origin=HOME, request={"lockstep": False})
    world.wait_until(lambda: world.warnings)
    assert world.warnings[0].endswith("keep coming too late") and len(requests) <= 6


def test_a_zone_whose_script_is_missing_does_not_put_out_the_sun(scripted):
    zone = {"type": "Zone", "name": "zone", "keyLightMode": "disabled"}
    dark = scripted(zone | {"script": "here.js"}, files={"here.js": "(function () {})"})
    assert dark.advance().entities["zone"].zone.sun is not None
    assert scripted(zone | {"script": "gone.js"}).advance().entities["zone"].zone.sun is None
