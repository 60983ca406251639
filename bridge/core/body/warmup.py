"""Compiles or loads the kernels that pose a body."""

import numpy as np

from worldbridge.base.tracking import TRACKING
from worldbridge.core.body.solver import BODY, solve


def warm_up_body() -> None:
    solve(np.zeros(0, TRACKING), np.zeros(0, BODY), 0.0)
