"""The visitor's figure, as others are to see it."""

import math

import numpy as np

from worldbridge.base import maths
from worldbridge.base.input import Hand, Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.tracking import TRACKING, TrackedHand, Tracking
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.body.hands import finger_angles, wrist_of
from worldbridge.core.body.model import Retargeting, is_humanoid
from worldbridge.core.body.solver import BODY, solve
from worldbridge.core.frame import Frame
from worldbridge.core.visitor.visitor import Visitor
from worldbridge.scene_sync.graph.assets import Use
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.messages import Figure, VisitorBody, VisitorModel

_SHORTEST, _TALLEST = 1.0, 2.1
_GROWING, _SHRINKING = 0.5, 0.005
"""Metres a second by which the guess at their height follows their eyes. A crouch is brief."""


class VisitorFigure:
    """It costs nothing until `share` turns it on."""

    def __init__(self, scene: Scene, visitor: Visitor) -> None:
        self._scene, self._visitor = scene, visitor
        self.model, self.body = VisitorModel(), VisitorBody()
        """The messages for the source, as of the last frame."""
        self._shared = False
        self._awaited: AssetRef | None = None
        self._url = ""
        self._retargeting: Retargeting | None = None
        self._tracking, self._solved = np.zeros(1, TRACKING), np.zeros(1, BODY)
        self._height: float | None = None

    def share(self, shared: bool, url: str) -> None:
        """Says whether others are to see the visitor, and as which model."""
        self._shared, url = shared, url if shared else ""
        if url != self._url:
            self._url, self._awaited = url, AssetRef(url, "avatar") if url else None
            self._retargeting, self.model, self.body = None, VisitorModel(), VisitorBody()

    def update(self, frame: Frame) -> None:
        if not (self._shared and frame.input.watched):
            if self._height is not None:
                self.body, self._height = VisitorBody(), None
                self._solved.fill(0)
                self._scene.assets.require(Use("visitor"), ())
            return
        self._follow_model()
        tracking = self._track(frame)
        self._tracking[0] = tracking.row()
        solve(self._tracking, self._solved, frame.dt)
        body = self._solved[0]
        scale, hips, rotations = float(body["scale"]), body["hips"], body["rotations"]
        if own := self._retargeting:
            scale, hips, rotations = scale / own.size, hips * own.leg_size, own.rotations(rotations)
        x, y, z, *turn = body["root"].tolist()
        place = Pose((x, y, z), maths.normalised(turn))
        self.body = VisitorBody(
            Figure(tracking, place, scale, maths.vec3(hips), rotations.tobytes())
        )

    def _follow_model(self) -> None:
        """Takes the chosen model's skeleton once it has loaded, and then lets the model go."""
        assets, ref = self._scene.assets, self._awaited
        if ref and isinstance(model := assets.get(ref), Model):
            self._awaited = None
            if model.skeleton and is_humanoid(model.skeleton):
                self._retargeting = Retargeting(model.skeleton)
                self.model = VisitorModel(ref.url, self._retargeting.rest)
            else:
                self._scene.warnings.append(
                    f"link.avatar is not used: {ref.url} has no skeleton with hips and a head"
                )
        assets.require(Use("visitor"), [self._awaited])

    def _track(self, frame: Frame) -> Tracking:
        # Over a tabletop too, they stand where they would have stood.
        rig, input = self._visitor.rig(frame.tick_fraction), frame.input
        eyes, now = maths.in_world(rig, input.head), self._visitor.eye_height
        before = now if self._height is None else self._height
        height = min(max(now, before - _SHRINKING * frame.dt), before + _GROWING * frame.dt)
        self._height = min(max(height, _SHORTEST), _TALLEST)
        floor = math.nan if self._visitor.character.support is None else eyes.position[1] - now
        left, right = input.hands
        return Tracking(
            eyes,
            floor,
            self._height,
            _tracked(frame, rig, "left", left) if left else None,
            _tracked(frame, rig, "right", right) if right else None,
        )


def _tracked(frame: Frame, rig: Rig, side: Side, hand: Hand) -> TrackedHand:
    wrist = wrist_of(side, hand)
    return TrackedHand(
        maths.in_world(rig, wrist),
        finger_angles(side, hand, wrist),
        maths.in_world(rig, hand.aim),
        0.0 if frame.rig_override else frame.beams.get(side, 0.0),
    )
