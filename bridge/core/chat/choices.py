"""Whom the visitor has muted or ignored. It lasts for the visit, as people's IDs do."""

from worldbridge.core.frame import Frame
from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.messages import PeopleChoices


class Choices:
    """Emits a `PeopleChoices` in the frame after each change."""

    def __init__(self) -> None:
        self.muted: set[PeerId] = set()
        self.ignored: dict[PeerId, str] = {}
        """With their names, since a server stops listing those whom we ignore."""
        self._emitted: PeopleChoices | None = None

    def toggle_muted(self, id: PeerId) -> None:
        self.muted ^= {id}
        self._emitted = None

    def toggle_ignored(self, id: PeerId, name: str) -> None:
        if self.ignored.pop(id, None) is None:
            self.ignored[id] = name
        self._emitted = None

    def emit_changes(self, frame: Frame) -> None:
        space = frame.settings.personal_space
        if self._emitted is None or self._emitted.personal_space != space:
            self._emitted = PeopleChoices(frozenset(self.muted), frozenset(self.ignored), space)
            frame.emit(self._emitted)
