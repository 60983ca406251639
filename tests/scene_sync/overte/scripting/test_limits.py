import os
import signal
import time

import pytest

from tests.scene_sync.overte.scripting.harness import on_preload
from worldbridge.scene_sync.overte.scripting import host, process

BYSTANDER = on_preload("print('began'); Script.setTimeout(() => print('went on'), 500)")
LIMITS = {"seconds": 0.2, "megabytes": 32, "commands": 100, "command_bytes": 10_000, "timers": 50}
ABUSES = {
    "loop": ("for (;;) try { for (;;); } catch {}", "scripts.seconds"),
    "regular expression": ("/(a+)+b/.test('a'.repeat(50))", "scripts.seconds"),
    "promises": (
        "const again = () => { Promise.resolve().then(again); }; again()",
        "scripts.seconds",
    ),
    "native loop": ("Array.prototype.indexOf.call({length: 2 ** 50}, 1)", "scripts.seconds"),
    "recursion": ("(function deeper() { deeper(); })()", "recursed"),
    "native recursion": ("JSON.parse('['.repeat(1e6))", "recursed"),
    "memory": (
        "for (const all = []; ; ) try { all.push(new Uint8Array(1e5)); } catch {}",
        "megabytes",
    ),
    "leak": ("all = []; Script.update.connect(() => all.push(new Uint8Array(5e6)))", "megabytes"),
    "huge buffer": ("new ArrayBuffer(1e9)", "scripts.megabytes"),
    "huge string": ("'x'.repeat(1e9)", "scripts.megabytes"),
    "timers": ("for (;;) Script.setTimeout(() => {}, 1e6)", "scripts.timers"),
    "connections": ("for (;;) Script.update.connect(() => {})", "scripts.timers"),
    "calls": ("for (;;) Script.include([], print)", "scripts.timers"),
    "prints": (
        "Script.update.connect(() => { for (let n = 0; n < 30; n++) print(); })",
        "commands",
    ),
    "long prints": ("for (let n = 0; n < 50; n++) print('x'.repeat(300))", "command_bytes"),
    "sealed globals": ("Object.preventExtensions(globalThis)", "what all scripts share"),
    "fixed global": ("Object.defineProperty(globalThis, 'x', {})", "what all scripts share"),
}


@pytest.mark.parametrize("abuse", ABUSES)
def test_a_script_over_a_limit_is_stopped_and_named_and_the_others_go_on(scripted, abuse):
    code, reason = ABUSES[abuse]
    bad = on_preload(f"Script.setTimeout(() => print('survived'), 900); {code}")
    world = scripted(BYSTANDER, "bad.js", BYSTANDER, files={"bad.js": bad}, **LIMITS).advance(1)
    [warning] = world.warnings
    assert warning.startswith("the script bad.js was stopped: ") and reason in warning
    assert world.printed.count("went on") == 2 and "survived" not in world.printed


def test_a_script_that_is_always_slow_runs_out_of_time(scripted):
    slow = on_preload("Script.update.connect(() => { for (let n = 0; n < 1e6; n++); })")
    assert "scripts.seconds" in scripted(slow, **LIMITS).advance(20).warnings[0]


def test_scripts_together_keep_to_their_share_of_a_core(scripted):
    busy = on_preload("Script.update.connect(() => { for (let n = 0; n < 2e4; n++); })")
    world = scripted(*20 * [busy], seconds=0.1, core_share=0.2, request={"lockstep": False})
    tick, used, began = world.host._tick, [], time.monotonic()

    async def metered():
        used.append(await tick())
        return used[-1]

    world.host._tick = metered
    world.wait_until(lambda: sum(used[:-1]) > 0.25)
    assert sum(used[:-1]) <= 0.1 + 0.2 * (time.monotonic() - began)
    assert world.warnings == []


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_scripts_start_again_when_their_process_dies_or_freezes(
    scripted, engine, monkeypatch, fate
):
    world = scripted(BYSTANDER).advance()
    os.kill(engine[1].process._running[0].process.pid, fate)
    with monkeypatch.context() as patch:
        patch.setattr(process, "FROZEN_SECONDS", 0.05)
        world.do(world.host._tick)
    assert world.advance(1).printed == ["began", "began", "went on"]


def test_an_engine_that_keeps_breaking_is_given_up(scripted, monkeypatch):
    monkeypatch.setattr(host, "MOST_RESTARTS", 1)
    bad = on_preload(ABUSES["recursion"][0])
    assert scripted(bad, bad, bad, BYSTANDER).advance(1).printed == ["began", "went on"]
    world = scripted(bad, f"{bad};", BYSTANDER).advance(1)
    assert world.warnings[-1] == "all scripts were stopped: their engine keeps breaking"
    assert world.printed == []


def test_the_number_of_scripts_is_limited(scripted):
    world = scripted(*3 * [BYSTANDER], count=2).advance()
    assert world.printed == 2 * ["began"]
    assert world.warnings == ["only 2 scripts may run (scripts.count)"]


def test_a_restart_does_not_repeat_what_scripts_added(scripted):
    child = on_preload("Entities.addEntity({type: `Box`, name: `grandchild`}, `local`)")
    builder = on_preload(f"Entities.addEntity({{type: 'Box', name: 'child', script: '{child}'}})")
    bad = on_preload("Script.setTimeout(function deeper() { deeper(); }, 200)")
    world = scripted(builder.replace("\n", ""), bad).advance(0.1)
    before = sorted(entity.name for entity in world.session.publisher.entities.values())
    world.advance(1)
    assert "recursed" in world.warnings[0] and before[-2:] == ["child", "grandchild"]
    assert sorted(entity.name for entity in world.session.publisher.entities.values()) == before
