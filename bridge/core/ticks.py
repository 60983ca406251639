"""The core's fixed step."""

TICKS_A_SECOND = 60
TICK = 1 / TICKS_A_SECOND
SLACK = 1e-6
"""Times this close are the same, however the sums that led to them were rounded."""
