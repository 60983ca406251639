"""What is known of each person, as arrays with a row for each."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid
from worldbridge.core.body.solver import BODY
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import MOST_JOINTS, PeerId
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.source.peer_poses import PEER_ROW, POINTS

Rows = NDArray[np.int64]
Records = NDArray[np.void]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

NO_ROWS: Rows = np.zeros(0, np.int64)
SAMPLES = 8
"""How many of a person's poses are kept."""
MOST_MODEL_JOINTS = 512
"""A model's later joints turn with their parents."""
ROOT, EYES = 0, 1 + POINTS.index("eyes")
FIGURE, TAG, LEVEL = range(3)
"""The columns of `slots`."""
HANDS, POINTERS = 1 + POINTS.index("left_hand"), 1 + POINTS.index("left_pointer")
FARTHEST = 1e9
"""Metres from the origin, beyond which a place is absurd."""
EYES_ABOVE_HIPS = humanoid.EYE_HEIGHT - humanoid.HIPS_HEIGHT

PLAYHEAD = np.dtype(
    [
        ("count", "i4"),  # of samples; with none, the person is nowhere
        ("newest", "i4"),
        ("time", "f8"),  # on the source's clock
        ("interval", "f8"),  # the usual time between samples
        ("silence", "f8"),  # seconds since the last message
        ("jumped", "?"),
        ("before", "i4"),  # the samples on either side of the time, and how far between them it is
        ("after", "i4"),
        ("fraction", "f4"),
        ("follow", "f4"),  # how far the joints have yet to move towards that pose
        ("turn", "f4"),  # the joints of someone far away move each time that this passes 1
        ("level", "f4"),  # of their voice, from 0 to 1
        ("speaking", "f4"),  # the seconds for which they still count as speaking
    ],
    align=True,
)
BINDING = np.dtype(
    [
        ("joints", "i4"),  # of the model that shows them, or 0 while there is none
        ("sources", "i2", MOST_MODEL_JOINTS),  # the joint of theirs that turns each, or -1
        ("corrections", "f4", (MOST_MODEL_JOINTS, 4)),  # what its rotation is multiplied by
        ("hips_frame", "f4", 4),  # these two turn a move of their hips into the model's
        ("hips_factor", "f4"),
        ("scale", "f4"),  # makes the model as large as they are at a scale of 1
        ("anchor", "f4", 3),  # the point of the model that lies at their root
        ("anchor_height", "f4"),  # above the soles
        ("head", "i4"),
        ("head_rest", "f4", 4),
        ("eyes", "f4", 3),  # at rest, from the head
        ("crown", "f4"),  # how far the model reaches above its eyes
    ],
    align=True,
)
"""How one person's joints pose one model."""


class PeopleColumns:
    """Growth replaces the arrays, so look them up in each frame."""

    def __init__(self) -> None:
        self.rows: dict[PeerId, int] = {}
        self.peers: dict[int, Peer] = {}
        """By row, in the roster's order."""
        self._free: list[int] = []

        # As sent.
        self.playheads = np.zeros(0, PLAYHEAD)
        self.samples = np.zeros((0, SAMPLES), PEER_ROW)
        self.sampled_rotations = np.zeros((0, SAMPLES, MOST_JOINTS, 4), np.float32)
        self.rest_rotations = np.zeros((0, MOST_JOINTS, 4), np.float32)
        self.rest_hips = np.zeros((0, 3), np.float32)

        # In this frame, in their own skeleton.
        self.now = np.zeros(0, PEER_ROW)
        self.rotations = np.zeros((0, MOST_JOINTS, 4), np.float32)
        self.hips = np.zeros((0, 3), np.float32)
        self.solved = np.zeros(0, np.bool_)
        """Whether their body is worked out here, as they send no joints that we can use."""
        self.bodies = np.zeros(0, BODY)

        # In this frame, in world space.
        self.placed = np.zeros(0, np.bool_)
        self.poses = np.zeros((0, 1 + len(POINTS), 7))
        """The root and the points. The eyes are always there, and absent points are NaN."""
        self.parents = np.zeros((0, 7))
        """The pose of what they ride, if anything."""
        self.distances = np.zeros(0)
        self.scales = np.zeros(0)
        self.feet = np.zeros((0, 3))
        self.floors = np.zeros(0)
        """The height of the ground under them, or NaN if there is none within reach."""
        self.heights = np.zeros(0)
        """How high their eyes are when they stand, for those who do not say, or 0 if unknown."""
        self.floor_checks = np.zeros((0, 4))
        """Where their eyes were when the ground was last looked for, and when that was."""

        # How they are shown.
        self.ignored = np.zeros(0, np.bool_)
        self.has_figure = np.zeros(0, np.bool_)
        self.slots = np.zeros((0, 3), np.int32)
        """The entities of the figure, the name tag and the voice's level."""
        self.bindings = np.zeros(0, BINDING)
        self.bound_to = np.zeros((0, 2))
        """The number of joints and the hips' height that they sent when the binding was made."""
        self.joint_positions = np.zeros((0, MOST_MODEL_JOINTS, 3), np.float32)
        """In their model's frame, as it was last posed."""
        self.shown = np.zeros(0, np.bool_)

    def add(self, peer: Peer) -> int:
        row = self._free.pop() if self._free else len(self.rows)
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray):
                column = vars(self)[name] = grown(array, row + 1)
                column[row] = 0
        self.floors[row], self.floor_checks[row] = np.nan, -np.inf
        self.playheads["turn"][row] = row % 6 / 6
        self.rows[peer.id], self.peers[row] = row, peer
        return row

    def remove(self, row: int) -> None:
        del self.rows[self.peers.pop(row).id]
        self.playheads[row], self.placed[row], self.shown[row] = 0, False, False
        self._free.append(row)
