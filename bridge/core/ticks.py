"""The simulation's fixed time step."""

TICKS_A_SECOND = 60
TICK = 1 / TICKS_A_SECOND
SLACK = 1e-6
"""Times that differ by less than this count as equal, which absorbs rounding errors."""
