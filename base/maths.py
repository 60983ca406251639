"""Maths on single vectors and quaternions, as tuples. For one value this beats NumPy."""

import math
from collections.abc import Sequence

from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import IDENTITY, UP, ZERO, Quat, Vec3

Vector = Sequence[float]
FORWARD: Vec3 = (0.0, 0.0, -1.0)


def vec3(v: Vector) -> Vec3:
    return float(v[0]), float(v[1]), float(v[2])


def add(a: Vector, b: Vector, times: float = 1.0) -> Vec3:
    """a + b × times."""
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


def subtract(a: Vector, b: Vector) -> Vec3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(v: Vector, factor: float) -> Vec3:
    return v[0] * factor, v[1] * factor, v[2] * factor


def mix(a: Vector, b: Vector, t: float) -> Vec3:
    return add(a, subtract(b, a), t)


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def unit(v: Vector, otherwise: Vec3 = ZERO) -> Vec3:
    length = math.hypot(*v)
    return scaled(v, 1 / length) if 1e-12 < length < math.inf else otherwise


def normalised(q: Vector) -> Quat:
    length = math.hypot(*q)
    if not 1e-12 < length < math.inf:
        return IDENTITY
    return q[0] / length, q[1] / length, q[2] / length, q[3] / length


def about(axis: Vector, angle: float) -> Quat:
    """Returns the rotation by an angle about an axis."""
    return (*scaled(unit(axis, UP), math.sin(angle / 2)), math.cos(angle / 2))


def multiply(a: Vector, b: Vector) -> Quat:
    """Returns the rotation that applies b, and then a."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        ay * bz - az * by + ax * bw + bx * aw,
        az * bx - ax * bz + ay * bw + by * aw,
        ax * by - ay * bx + az * bw + bz * aw,
        aw * bw - (ax * bx + ay * by + az * bz),
    )


def inverse(q: Vector) -> Quat:
    return -q[0], -q[1], -q[2], q[3]


def rotate(q: Vector, v: Vector) -> Vec3:
    (qx, qy, qz, qw), (x, y, z) = q, v
    tx, ty, tz = (qy * z - qz * y) * 2.0, (qz * x - qx * z) * 2.0, (qx * y - qy * x) * 2.0
    return (
        x + tx * qw + (qy * tz - qz * ty),
        y + ty * qw + (qz * tx - qx * tz),
        z + tz * qw + (qx * ty - qy * tx),
    )


def slerp(a: Vector, b: Vector, t: float) -> Quat:
    cosine = dot(a, b) + a[3] * b[3]
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    from_a, from_b = math.sin((1 - t) * angle), math.copysign(1, cosine) * math.sin(t * angle)
    return normalised([x * from_a + y * from_b for x, y in zip(a, b, strict=True)])


def from_euler_degrees(degrees: Vector) -> Quat:
    """Intrinsic XYZ: Rx · Ry · Rz."""
    if not any(degrees):
        return IDENTITY
    x, y, z = map(math.radians, degrees)
    return multiply(multiply(about((1, 0, 0), x), about(UP, y)), about((0, 0, 1), z))


def from_yaw_pitch(yaw: float, pitch: float = 0.0) -> Quat:
    """Yaw turns to the left, and pitch upwards."""
    return multiply(about(UP, yaw), about((1, 0, 0), pitch))


def yaw_pitch(q: Vector) -> tuple[float, float]:
    x, y, z = rotate(q, FORWARD)
    if abs(y) > 0.9999:  # straight up or down, where only the top of the head tells the way
        x, _, z = rotate(q, (0.0, -y, 0.0))
    return math.atan2(-x, -z), math.asin(max(-1.0, min(y, 1.0)))


def looking(direction: Vector) -> Quat:
    """Returns the rotation that turns -Z to the direction, keeping +Y up."""
    x, y, z = direction
    return from_yaw_pitch(math.atan2(-x, -z) if x or z else 0.0, math.atan2(y, math.hypot(x, z)))


def from_axes(x: Vector, z: Vector) -> Quat:
    """The rotation that turns +X and +Z into these directions, which are at right angles."""
    level = looking(scaled(z, -1))
    right, up, _ = rotate(inverse(level), x)
    return multiply(level, about((0.0, 0.0, 1.0), math.atan2(up, right)))


def compose(outer: Pose, inner: Pose) -> Pose:
    """Converts a pose from the frame of `outer` to the frame that `outer` is in."""
    position = add(outer.position, rotate(outer.rotation, inner.position))
    return Pose(position, multiply(outer.rotation, inner.rotation))


def in_room(rig: Rig, point: Vector) -> Vec3:
    """Where a point of the world lies in the user's room."""
    return scaled(rotate(inverse(rig.rotation), subtract(point, rig.position)), 1 / rig.scale)


def in_world(rig: Rig, pose: Pose) -> Pose:
    """Converts a pose from stage space to world space."""
    position = add(rig.position, rotate(rig.rotation, pose.position), rig.scale)
    return Pose(position, multiply(rig.rotation, pose.rotation))
