"""Turns emitters' spans into the particle shader's rows, for one moment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.graph.emissions import FOLLOWS
from worldbridge.scene_sync.graph.emitter_rows import LAUNCH, LOOK

ROW = np.dtype(
    [
        ("poses", "<f4", (2, 3, 4)),
        ("up", "<f4", 3),
        ("oldest", "<u4"),
        *((name, "<f4") for name in ("age", "interval", "along", "step")),
        ("launch", LAUNCH),
        ("look", LOOK),
        *((name, "<u4") for name in ("handle", "first_quad", "stride")),
        ("quads", "<u4"),
        ("unused", "<u4"),
    ]
)
"""The `Span` of particle.comp.glsl."""
_POSE, _NOTHING = FOLLOWS["pose"], FOLLOWS["nothing"]


@lean_kernel
def write_rows(
    spans: NDArray[Any],
    emitters: tuple[NDArray[Any], ...],
    viewer: Vec3,
    time: float,
    most: float,
    out: tuple[NDArray[Any], ...],
    first: int,
) -> None:
    """Writes a row and a key for each span. Keys sort far to near, and undrawn last.

    An emitter that would have more than `most` quads shows only every second particle, or fourth,
    and so on. The same ones stay from frame to frame.
    """
    (world, shown, masked, handles), (rows, keys) = emitters, out
    for n in range(len(spans)):
        span, row, slot, square = spans[n], rows[first + n], spans[n]["slot"], 0.0
        for i in range(3):
            for end in range(2):
                for k in range(4):
                    # A pose is carried along with its emitter, as far as its particles follow.
                    follows = span["follows"] == _POSE or (k == 3 and span["follows"] != _NOTHING)
                    value = world[slot, i, k] if follows else span["poses"][end, i, k]
                    row["poses"][end, i, k] = value - viewer[i] if k == 3 else value
            row["up"][i], square = world[slot, i, 1], square + row["poses"][1, i, 3] ** 2
        launch = span["launch"]
        excess = launch["rate"] * launch["survival"] * launch["segments"] / most
        row["stride"] = stride = 2 ** np.ceil(np.log2(max(excess, 1.0)))
        count, oldest, born, interval = _living(span, time)
        skipped = -oldest % stride
        count, oldest = np.ceil((count - skipped) / stride), oldest + skipped
        born, interval = born + skipped * interval, interval * stride
        moving = max(span["moved"] - span["began"], 1e-6)
        row["oldest"], row["age"], row["interval"] = oldest % 2**32, time - born, interval
        row["along"], row["step"] = (born - span["began"]) / moving, interval / moving
        row["handle"] = handles[span["texture"]]
        row["launch"], row["look"] = launch, span["look"]
        drawn = count > 0 and shown[slot] and not masked[slot]
        row["quads"] = count * launch["segments"] if drawn else 0
        keys[first + n] = (-square if square > 0 else 0.0) if drawn else np.inf


@lean_kernel
def _living(span: Any, time: float) -> tuple[float, float, float, float]:
    """Returns how many particles live, the oldest's number and birth, and their interval."""
    phase, burst = span["phase"], span["burst"]
    rate, survival = np.float64(span["launch"]["rate"]), np.float64(span["launch"]["survival"])
    if not np.isnan(burst):
        flying = burst <= time < burst + survival
        return np.rint(rate * survival) * flying, 0.0, burst, 0.0
    oldest = np.floor(phase + rate * max(span["began"], time - survival)) + 1
    count = np.floor(phase + rate * min(span["ended"], time)) + 1 - oldest
    interval = 1 / max(rate, 1e-9)
    return count, oldest, (oldest - phase) * interval, interval
