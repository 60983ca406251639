"""Fits each entity's model to its size and offset."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.scene_sync.graph.hierarchy import Slots


@lean_kernel
def fit(
    slots: Slots,
    renderables: NDArray[np.int32],
    stretches: NDArray[np.float32],
    aspects: NDArray[np.float32],
    sizes: NDArray[np.float32],
    offsets: NDArray[np.float32],
    fits: NDArray[np.float32],
) -> None:
    """Writes each entity's scale and shift, from its model's space to its own.

    A model that stays as authored has a stretch of zeros.
    """
    for slot in slots:
        renderable = renderables[slot]
        for axis in range(3):
            low, high = stretches[renderable, 0, axis], stretches[renderable, 1, axis]
            scale = sizes[slot, axis] / (high - low) if high - low > 1e-7 else 1.0
            if aspects[renderable] and axis < 2:
                width = min(sizes[slot, 0], sizes[slot, 1] * aspects[renderable])
                scale = width / aspects[renderable] if axis else width
            # A flat shape may have no size across itself, but its normals need some.
            fits[slot, 0, axis] = scale if abs(scale) >= 1e-9 else 1e-4
            fits[slot, 1, axis] = offsets[slot, axis] - fits[slot, 0, axis] * (low + high) / 2
