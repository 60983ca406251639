"""How people's motion leaves a source: one pose at a time goes in, and columns come out."""

import time
from collections.abc import Callable, Iterable
from typing import get_args

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from worldbridge.base.pose import Pose
from worldbridge.base.tracking import FINGER_ANGLES, TrackedHand, Tracking
from worldbridge.scene_sync.components.entity import NO_PARENT, Peer
from worldbridge.scene_sync.components.people import MOST_JOINTS, PeerId, Point
from worldbridge.scene_sync.source.messages import PeersMoved

POINTS: tuple[Point, ...] = get_args(Point)
PEER_ROW = np.dtype(
    [
        ("time", "f8"),  # when the source got it, on the source's own clock
        ("parent", "i8"),
        ("poses", "f8", (1 + len(POINTS), 7)),  # the root and then the points; NaN if not sent
        ("scale", "f4"),
        ("hips_height", "f4"),
        ("hips", "f4", 3),  # the translation of the hips; NaN at rest
        ("height", "f4"),  # these four are as in `Tracking`; the height is 0 without one
        ("floor", "f8"),
        ("fingers", "f4", (2, FINGER_ANGLES)),
        ("beams", "f4", 2),
        ("loudness", "f4"),
        ("joints", "i4"),  # how many of the message's rotations are this person's
    ],
    align=True,
)
_MOST_PEOPLE = 4096
_ABSENT = (np.nan,) * 7
_UNTRACKED = Tracking(Pose(), height=0.0)
_NO_HAND = TrackedHand(Pose())


class PeerPose(Struct, kw_only=True):
    """A person's pose at one moment. Give `rotations`, or else `tracking`, or else `eyes`."""

    root: Pose = Pose()
    """With joints, where the hips would be at rest. The body faces its -Z."""
    parent: int = NO_PARENT
    """The key of the entity in whose frame the root lies."""
    scale: float = 1.0
    hips_height: float = 0.0
    """The root's height above the soles in metres, with the scale applied, or 0 if unknown."""
    rotations: NDArray[np.floating] | None = None
    """An absolute quaternion for each joint of `Peer.skeleton`, or else of their model.

    They are in the skeleton's frame, which is a half turn from the root's. NaN means at rest.
    """
    translations: NDArray[np.floating] | None = None
    """A vector for each joint, as in `RestSkeleton`, or NaN at rest. Only the hips' is used."""

    # These are in the root's frame, unscaled, so with the default root they are in world space.
    eyes: Pose | None = None
    left_hand: Pose | None = None
    right_hand: Pose | None = None
    left_pointer: Pose | None = None
    right_pointer: Pose | None = None
    mouse_pointer: Pose | None = None

    tracking: Tracking | None = None
    """The head and hands, from which the body is worked out. It stands for the points above."""
    loudness: float = 0.0
    """Their voice's mean absolute sample, where 1 is full scale."""


class PeerPoses:
    """Each person's latest pose. A delta takes those that changed, so a flood costs no more."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._latest: dict[PeerId, tuple[NDArray[np.void], bytes]] = {}
        self._hips: dict[PeerId, int | None] = {}
        """Everybody in the roster, with the index of their hips if their skeleton gives it."""
        self._changed: dict[PeerId, None] = {}

    def __bool__(self) -> bool:
        return bool(self._changed)

    def move(self, peer: PeerId, pose: PeerPose) -> None:
        """Records a pose, and copies its arrays. It is sent once the person is in the roster."""
        if peer not in self._latest and len(self._latest) >= _MOST_PEOPLE:
            return
        self._latest[peer] = packed(pose, time.monotonic(), self._hips.get(peer))
        self._mark_changed(peer)

    def set_loudness(self, peer: PeerId, loudness: float) -> None:
        """Changes only the loudness of someone who has been moved."""
        if peer in self._latest:
            self._latest[peer][0]["loudness"] = loudness
            self._mark_changed(peer)

    def root_of(self, peer: PeerId) -> Pose | None:
        """Returns None if their place is not known, or is known only relative to an entity."""
        row = self._latest[peer][0][0] if peer in self._latest else None
        if row is None or row["parent"] != NO_PARENT or not np.isfinite(row["poses"][0]).all():
            return None
        x, y, z, i, j, k, w = row["poses"][0].tolist()
        return Pose((x, y, z), (i, j, k, w))

    def follow_roster(self, peers: Iterable[Peer]) -> None:
        """Forgets those who have left, and sends the poses that newcomers already have."""
        before, self._hips = self._hips, {peer.id: _hips_index(peer) for peer in peers}
        for peer in before.keys() - self._hips.keys():
            self._latest.pop(peer, None)
            self._changed.pop(peer, None)
        for peer in self._latest:
            if peer not in before:
                self._mark_changed(peer)

    def take(self) -> PeersMoved:
        peers, self._changed = tuple(self._changed), {}
        latest = [self._latest[peer] for peer in peers]
        rows = b"".join(row.tobytes() for row, _ in latest)
        return PeersMoved(peers, rows, b"".join(rotations for _, rotations in latest))

    def _mark_changed(self, peer: PeerId) -> None:
        if peer in self._hips:
            self._changed[peer] = None
            self.on_change()


def packed(pose: PeerPose, at: float, hips: int | None = None) -> tuple[NDArray[np.void], bytes]:
    """Returns a pose at a time as an array of one `PEER_ROW`, and its packed rotations."""
    tracking = pose.tracking or _UNTRACKED
    left, right = tracking.left, tracking.right
    places = [getattr(pose, point) for point in POINTS]
    if pose.tracking:
        wrists = (hand.wrist if hand else None for hand in (left, right))
        pointers = (hand.pointer if hand else None for hand in (left, right))
        places = [tracking.eyes, *wrists, *pointers, None]
    hands = left or _NO_HAND, right or _NO_HAND
    with np.errstate(over="ignore"):  # what is too large becomes infinite, and is refused later
        rotations = np.asarray(() if pose.rotations is None else pose.rotations, np.float32)
        rotations = rotations.reshape(-1, 4)[:MOST_JOINTS]
        row = (
            at,
            pose.parent,
            [(*p.position, *p.rotation) if p else _ABSENT for p in (pose.root, *places)],
            pose.scale,
            pose.hips_height,
            _hips_translation(pose.translations, hips),
            tracking.height,
            tracking.floor,
            [hand.fingers for hand in hands],
            [hand.beam for hand in hands],
            pose.loudness,
            len(rotations),
        )
        return np.array([row], PEER_ROW), rotations.tobytes()


def _hips_index(peer: Peer) -> int | None:
    names = peer.skeleton.names if peer.skeleton else ()
    return next((i for i, name in enumerate(names) if name.lower().endswith("hips")), None)


def _hips_translation(translations: NDArray[np.floating] | None, index: int | None) -> object:
    """Without an index it takes the first joint that has moved, since the hips come first."""
    if translations is None or not len(translations):
        return _ABSENT[:3]
    if index is None or index >= len(translations):
        index = int(np.isnan(translations[:, 0]).argmin())
    return translations[index]
