import math

import msgspec
import numpy as np
import pytest

from worldbridge.core.effects.blood import spatter
from worldbridge.core.effects.blood.pools import Pools
from worldbridge.core.effects.blood.spatter import Wound
from worldbridge.core.effects.feedback import Feedback
from worldbridge.core.effects.gore import BLOOD, tier_of
from worldbridge.core.effects.safety import FlashGate, clear_of_aim
from worldbridge.core.effects.settings import BloodSettings, EffectSettings, GoreSettings

USUAL = BloodSettings()


@pytest.mark.parametrize(
    ("area", "severity", "count"), [(0.004, 1, 10), (0.004, 0.5, 5), (9, 1, 512), (0, 1, 0)]
)
def test_the_droplet_count(area, severity, count):
    assert (
        len(spatter.droplets_of(Wound((0, 1, 0), (0, 1, 0), area, severity), USUAL).sizes) == count
    )


@pytest.mark.parametrize("x", range(20))
def test_small_droplets_fly_fastest_and_all_stay_in_the_cone(x):
    sizes, velocities = spatter.droplets_of(Wound((x, 1, 0), (0.6, 0, 0.8), 0.1), USUAL)
    speeds = np.linalg.norm(velocities, axis=1)
    assert np.corrcoef(sizes, speeds)[0, 1] < -0.9
    assert 8 <= speeds.min() < speeds.max() <= 40
    assert 30 < np.degrees(np.arccos(velocities @ (0.6, 0, 0.8) / speeds)).max() <= 32


def test_a_spray_is_seeded_by_its_place_and_kind():
    def sizes(x, kind="severance"):
        return spatter.droplets_of(Wound((x, 1, 0), (0, 1, 0), 0.01, 1, kind), USUAL).sizes.tolist()

    assert sizes(1.0) == sizes(1.00002) != sizes(1.0002)
    assert sizes(1.0) != sizes(1.0, "channel")


def test_a_droplet_lands_on_its_parabola():
    stain = spatter.stain_of((0, 9, 0), (24, 0, 0), 0.006, 0, USUAL)
    assert (stain.point, stain.delay) == (pytest.approx((24, 0, 0)), pytest.approx(1))
    assert stain.radius == pytest.approx(0.02 + 0.1 * (0.7 + 0.3 * 22 / 32))
    assert stain.width / stain.length == pytest.approx(18 / 30)
    assert spatter.stain_of((0, 0, 0), (0, 9, 0), 0.006, 0, USUAL) is None


def test_a_stains_outline():
    weber = 1060 * 0.002 * 2**2 / 0.06045
    length = 0.002 * (1 + 0.5 * weber**0.25) * 0.93
    assert spatter.outline(0.002, 2, 1, USUAL) == pytest.approx((length, length, 8, 1))
    assert spatter.outline(0.002, 1.5, 1, USUAL)[2:] == (6, 0)
    assert spatter.outline(0.002, 0.6, 1, USUAL)[2:] == (0, 0)
    assert spatter.outline(0.006, 40, 1, USUAL)[2:] == (24, 24)


def test_a_wound_spurts_and_then_clots():
    assert spatter.pulse_period(USUAL) == 38
    assert [spatter.flow(age, USUAL) for age in (0, 210, 285, 355, 360)] == [1, 1, 0.5, 0, 0]


def test_stains_join_the_first_pool_in_reach_and_it_spreads():
    pools = Pools(USUAL)
    first, second = pools.wet((0, 0, 0), 0.03), pools.wet((0.15, 0, 0), 0.03)
    assert pools.wet((0.09, 0, 0), 0.04) is first is not second
    pools.spread()
    assert first.radius == pytest.approx(0.03 + 0.08 * (0.05 * 1.35 - 0.03))
    while pools.spread():
        pass
    assert (first.centre, first.radius) == ((0, 0, 0), pytest.approx(0.05 * 1.35, abs=1e-4))


def test_full_pools_reach_three_times_as_far_and_none_is_evicted():
    pools = Pools(BloodSettings(max_pools=1))
    only = pools.wet((0, 0, 0), 0.03)
    assert pools.wet((0.29, 0, 0), 0.03) is only
    assert pools.wet((0.31, 0, 0), 0.03) is None
    assert pools.all == [only]


def test_the_tiers():
    def tier(**gore):
        return tier_of(EffectSettings(gore=GoreSettings(**gore)))

    assert tier() == (pytest.approx((1, 0.5705, 0.0509), abs=1e-4), False, False, 0.25, 0.4, 0)
    assert tier(tier="blood") == (BLOOD, False, True, 0.6, 0.6, 1)
    assert tier(tier="gore") == (BLOOD, True, True, 1, 0.6, 1)
    assert tier(tier="gross", persistence_scale=0) == (BLOOD, True, True, 0, 0.85, 1)


@pytest.mark.parametrize("setting", [3, 1000])
def test_no_setting_admits_a_fourth_flash_in_a_second(setting):
    gate = FlashGate()
    assert [gate.admit(tick, setting) for tick in (0, 10, 20, 30, 61)] == [1, 1, 1, 0, 1]


def test_aim_exclusion():
    assert clear_of_aim(0.33, 0.1, 10) and not clear_of_aim(0.32, 0.1, 10)
    assert not clear_of_aim(math.inf, 0.1, 10) and not clear_of_aim(1, math.nan, 10)


def test_a_headset_is_never_shaken_or_stopped_but_its_hand_feels_the_impact():
    feedback = Feedback(EffectSettings())
    feedback.in_headset = True
    feedback.feel(1, "left")
    assert (feedback.shake, feedback.hold(0.01)) == ((0, 0, 0), 0.01)
    assert [(h.side, h.amplitude) for h in feedback.take_haptics()] == [("left", 1)]
    assert feedback.take_haptics() == ()


def test_the_mirror_shakes_and_stops_within_its_budget():
    feedback = Feedback(EffectSettings())
    feedback.feel(1, None)
    feedback.feel(1, None)
    assert math.hypot(*feedback.shake) == pytest.approx(0.045)
    stops = []
    for _ in range(3):
        stops.append(1 - feedback.hold(1))
        feedback.feel(1, None)
    assert stops == pytest.approx([0.055, 0.045, 0])
    for _ in range(60):
        feedback.tick()
    assert feedback.shake == (0, 0, 0)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("fracture.peices = 3", "peices"),
        ("fracture.plane_jitter = 1.0", "plane_jitter"),
        ("fracture.min_pieces = 50", "min_pieces"),
        ("fracture.max_depth = 0", "max_depth"),
        ("blood.spurt_bpm = inf", "spurt_bpm"),
        ("blood.spurt_ticks = 400", "spurt_ticks"),
        ("blood.pool_spread_rate = 0", "pool_spread_rate"),
        ("carnage.substitute_srgb = [2, 0, 0]", "substitute_srgb"),
        ("gore.shake_scale = nan", "shake_scale"),
        ("gore.tier = 'lots'", "tier"),
        ("decals.max_decals = 0", "max_decals"),
    ],
)
def test_a_bad_setting_is_refused_by_name(text, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        msgspec.toml.decode(text, type=EffectSettings)
