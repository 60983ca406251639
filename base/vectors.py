"""The types of single vectors and quaternions. `maths` works on them."""

Vec3 = tuple[float, float, float]
Quat = tuple[float, float, float, float]
"""A quaternion, as (x, y, z, w)."""
ZERO: Vec3 = (0.0, 0.0, 0.0)
ONE: Vec3 = (1.0, 1.0, 1.0)
UP: Vec3 = (0.0, 1.0, 0.0)
IDENTITY: Quat = (0.0, 0.0, 0.0, 1.0)
