"""Takes in what sources say of people: who is there, and their poses."""

from collections.abc import Iterable

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.avatars import interpolation
from worldbridge.core.avatars.columns import PeopleColumns
from worldbridge.core.avatars.figures import Figures
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import MOST_JOINTS, PeerId
from worldbridge.scene_sync.source.messages import PeersMoved, PeopleChoices
from worldbridge.scene_sync.source.peer_poses import PEER_ROW, PeerPose, packed

MOST_KNOWN = 1024


class Roster:
    def __init__(self, people: PeopleColumns, figures: Figures) -> None:
        self._people, self._figures = people, figures
        self.choices = PeopleChoices()
        self.clock = 0.0
        """Seconds, which time the moves of those who have only `Peer.position`."""
        self._posed: set[PeerId] = set()
        """Those for whom a source has sent a pose."""

    def set(self, peers: Iterable[Peer]) -> None:
        people, listed = self._people, {peer.id: peer for peer in list(peers)[:MOST_KNOWN]}
        for id in [id for id in people.rows if id not in listed]:
            self._figures.remove(people.rows[id])
            people.remove(people.rows[id])
            self._posed.discard(id)
        self.clock += 1e-6  # two rosters in one frame are still two moments
        ids, poses = [], []
        for id, peer in listed.items():
            if (row := people.rows.get(id)) is None:
                row = people.add(peer)
                people.ignored[row] = id in self.choices.ignored
            elif peer == (old := people.peers[row]):
                continue
            else:
                people.peers[row] = peer
                self._figures.change(row, old, peer)
            if peer.position is not None and id not in self._posed:
                eyes = Pose(peer.position, maths.normalised(peer.rotation))
                ids.append(id)
                poses.append(packed(PeerPose(eyes=eyes), self.clock)[0].tobytes())
        self._record(PeersMoved(tuple(ids), b"".join(poses), b""))

    def move(self, message: PeersMoved) -> None:
        """The poses of people who are not in the roster are dropped."""
        self._posed.update(self._people.rows.keys() & message.peers)
        self._record(message)

    def choose(self, choices: PeopleChoices) -> None:
        self.choices = choices
        for id, row in self._people.rows.items():
            self._people.ignored[row] = id in choices.ignored

    def _record(self, message: PeersMoved) -> None:
        people = self._people
        if not message.peers or len(message.rows) != len(message.peers) * PEER_ROW.itemsize:
            return
        poses = np.frombuffer(message.rows, PEER_ROW)
        counts = poses["joints"].view(np.uint32).tolist()
        if max(counts) <= MOST_JOINTS and len(message.rotations) == 16 * sum(counts):
            rows = np.array([people.rows.get(id, -1) for id in message.peers], np.int64)
            rotations = np.frombuffer(message.rotations, np.float32).reshape(-1, 4)
            history = people.playheads, people.samples, people.sampled_rotations
            interpolation.record(rows, poses, rotations, *history)
