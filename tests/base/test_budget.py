"""The rules by which a frame's time is shared out, on a clock that the test moves."""

import pytest

from worldbridge.base import budget as module
from worldbridge.base.budget import FrameBudget

STEPS = "deltas", "assets", "rebuild", "upload"


class Frames:
    def __init__(self):
        self.budget, self.now = FrameBudget(), 1.0

    def perf_counter(self):
        return self.now

    def run(self, *busy, period=1 / 90, simulating=0.0005, drawing=0.0005, dark=False):
        """The busy steps use all that they get, and want more. Returns each step's grant."""
        self.budget.begin(period, dark=dark)
        self.now += simulating
        grants = {}
        for step in STEPS:
            grants[step] = self.budget.grant(step)
            self.now += (taken := grants[step] * (step in busy))
            self.budget.spent(step, taken, more=step in busy)
        self.now += drawing
        self.budget.end()
        return grants

    def steps_run(self, *busy, count):
        frames = [self.run(*busy) for _ in range(count)]
        return [[step for step in busy if grants[step]] for grants in frames]


@pytest.fixture
def frames(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Frames())
    return clock


def test_a_frame_runs_one_step_and_uploads_go_first_without_starving_the_others(frames):
    ran = frames.steps_run("assets", "upload", count=11)
    assert ran == [["assets"], *([["upload"]] * 4 + [["assets"]]) * 2]


def test_rebuilding_goes_before_reading_more(frames):
    assert frames.steps_run("assets", "rebuild", count=3) == [["assets"], ["rebuild"], ["rebuild"]]


def test_deltas_never_wait_and_a_flood_of_them_only_slows_the_assets(frames):
    ran = frames.steps_run("deltas", "assets", count=5)
    assert ran == [["deltas"]] * 4 + [["deltas", "assets"]]


def test_two_worlds_share_one_grant(frames):
    frames.budget.begin(1 / 90)
    whole = frames.budget.grant("assets")
    frames.budget.spent("assets", whole * 0.75)
    assert frames.budget.grant("assets") == pytest.approx(whole * 0.25)


def test_one_late_frame_earns_no_more_loading_but_steadily_slow_frames_do(frames):
    usual, *late = (frames.run(period=period)["deltas"] for period in (1 / 90, 0.2, 1 / 90))
    assert late == pytest.approx([usual, usual])
    assert [frames.run(period=0.1)["deltas"] for _ in range(3)][-1] == pytest.approx(9 * usual)


@pytest.mark.parametrize("period", [1 / 60, 1 / 45, 0.1, 0.65])
@pytest.mark.parametrize("work", [0.0002, 0.001, 0.004])
@pytest.mark.parametrize("step", STEPS)
def test_slow_frames_give_each_step_no_less_of_a_second_than_quick_ones(frames, period, work, step):
    def share(period):
        busy = "assets", "upload", step
        ran = [frames.run(*busy, period=period, simulating=work, drawing=work) for _ in range(300)]
        return sum(grants[step] for grants in ran[200:]) / (100 * period)

    assert share(period) > 0.999 * share(1 / 90)


def test_loading_cannot_hold_a_headset_at_half_its_rate(frames):
    for number in range(200):
        began = frames.now
        frames.run("assets", "rebuild", "upload", period=1 / 45, simulating=0.001, drawing=0.001)
        assert frames.now - began < (0.75 if number else 1) / 90


def test_a_dark_frame_runs_every_step_for_longer_and_the_next_is_as_usual(frames):
    usual = frames.run("upload")["upload"]
    dark = frames.run("assets", "rebuild", "upload", dark=True)
    assert all(dark.values()) and dark["upload"] > 3 * usual
    frames.run(period=0.04)
    assert not frames.budget.long


def test_loading_gets_what_the_rest_of_the_frame_leaves_but_never_nothing(frames):
    def settled(seconds):
        return [frames.run(simulating=seconds, drawing=seconds) for _ in range(200)][-1]["upload"]

    assert settled(0.0001) > settled(0.001) > settled(0.05) > 0


def test_a_long_step_takes_from_its_own_frame_and_hardly_from_the_next(frames):
    before = [frames.run() for _ in range(200)][-1]["upload"]
    assert frames.run(simulating=0.5)["upload"] < before / 2
    assert frames.run()["upload"] > before * 0.9
