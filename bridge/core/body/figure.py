"""The visitor's figure, as others are to see it."""

import math

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.tracking import TRACKING, TrackedHand, Tracking
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.body.model import Retargeting, is_humanoid
from worldbridge.core.body.solver import BODY, solve
from worldbridge.core.body.tracker import Tracker
from worldbridge.core.frame import Frame
from worldbridge.core.visitor.visitor import Visitor
from worldbridge.scene_sync.graph.assets import Use
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.messages import Figure, VisitorBody, VisitorModel


class VisitorFigure:
    """It costs nothing until `share` turns it on."""

    def __init__(self, scene: Scene, visitor: Visitor, tracker: Tracker) -> None:
        self._scene, self._visitor, self._tracker = scene, visitor, tracker
        self.model, self.body = VisitorModel(), VisitorBody()
        """The messages for the source, as of the last frame."""
        self._shared = False
        self._awaited: AssetRef | None = None
        self._url = ""
        self._retargeting: Retargeting | None = None
        self._tracking, self._solved = np.zeros(1, TRACKING), np.zeros(1, BODY)

    def share(self, shared: bool, url: str) -> None:
        """Says whether others are to see the visitor, and as which model."""
        self._shared, url = shared, url if shared else ""
        if url != self._url:
            self._url, self._awaited = url, AssetRef(url, "avatar") if url else None
            self._retargeting, self.model = None, VisitorModel()

    def update(self, frame: Frame) -> None:
        if not (self._shared and self._tracker.tracking):
            if self.body.figure:
                self.body = VisitorBody()
                self._solved.fill(0)
                self._scene.assets.require(Use("visitor"), ())
            return
        self._follow_model()
        # Over a tabletop too, they stand where they would have stood.
        tracking = _in_world(self._visitor.rig(frame.tick_fraction), self._tracker.tracking)
        self._tracking[0] = tracking.row()
        self._solved["seated"] = self._visitor.seat is not None
        if seat := self._visitor.seat:
            self._solved["heading"] = maths.yaw_pitch(seat.rotation)[0]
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


def _in_world(rig: Rig, tracking: Tracking) -> Tracking:
    left, right = (
        TrackedHand(
            maths.in_world(rig, hand.wrist),
            hand.fingers,
            maths.in_world(rig, hand.pointer),
            hand.beam,
        )
        if hand
        else None
        for hand in (tracking.left, tracking.right)
    )
    # The one NaN equals itself in a message, so someone who hovers still is not sent again.
    floor = math.nan if math.isnan(tracking.floor) else rig.position[1] + tracking.floor
    return Tracking(maths.in_world(rig, tracking.eyes), floor, tracking.height, left, right)
