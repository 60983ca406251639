"""Small files of kinds that are easy to misread. `cases/expected.json` has their right results."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from tests.support.sources import InProcessSource
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.scene_report import report_scene
from worldbridge.app.snapshot import SnapshotOptions, snapshot_pixels
from worldbridge.app.world import World
from worldbridge.base.process import reap
from worldbridge.cache.process import AssetProcess
from worldbridge.settings import Settings
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.render.renderer import Renderer
from worldbridge.xr.settings import RenderSettings

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.fixture(scope="module")
def renderer():
    with OffscreenContext():
        yield Renderer(RenderSettings(quality="medium"))


@pytest.fixture(scope="module")
def asset_process():
    process = AssetProcess()
    yield process
    process.stop()
    reap(wait=True)


def check_report(world, expected):
    report = report_scene(world.scene, list(world.warnings))
    bounds, tolerance = np.array(report.bounds), expected.get("bounds_tolerance", 0)
    if "triangles" in expected:
        assert report.triangles == expected["triangles"]
    if "bounds" in expected:
        assert bounds == pytest.approx(np.array(expected["bounds"]), abs=tolerance)
    if "size" in expected:
        assert bounds[1] - bounds[0] == pytest.approx(expected["size"], abs=tolerance)
    if "warnings" in expected:
        assert report.warnings == expected["warnings"]
    if "a_warning_contains" in expected:
        assert any(expected["a_warning_contains"] in text for text in report.warnings)


def check_picture(world, renderer, expected):
    words = [word for word in expected["args"] if word != "--offline"]
    flags = dict(zip(words[::2], words[1::2], strict=True))
    points = (flags.get(name) for name in ("--at", "--look-at"))
    at, look_at = (text and tuple(map(float, text.split(","))) for text in points)
    fov = math.radians(float(flags["--fov"])) if "--fov" in flags else None
    options = SnapshotOptions(*map(int, flags["--size"].split("x")), False, at, look_at, fov)
    renderer.keep_only(world.scene)
    x, y = expected["pixel"]
    found = snapshot_pixels(world, renderer, options)[y, x, :3].tolist()
    assert found == pytest.approx(expected["srgb"], abs=expected["tolerance"])


@pytest.mark.parametrize("case", EXPECTED)
def test_case(case, renderer, asset_process, monkeypatch):
    monkeypatch.setattr("worldbridge.app.world.SourceClient", InProcessSource)
    settings, expected = Settings(), EXPECTED[case]
    opening = OpenOptions(offline=True).request(str(CASES / case), settings)
    with World(opening, settings, asset_process) as world:
        world.settle()
        world.simulation.show_at(0.0)
        if "inspect" in expected:
            check_report(world, expected["inspect"])
        if "snapshot" in expected:
            check_picture(world, renderer, expected["snapshot"])
