"""Keeps a late packet from undoing a later one, so that nothing has to wait for a lost packet."""

from collections import defaultdict
from dataclasses import dataclass, field

from worldbridge.scene_sync.overte import events


@dataclass(slots=True)
class _History:
    """The sequence numbers of the packets that last changed an entity."""

    kind: str = ""
    written: int = -1
    erased: int = -1
    properties: dict[str, int] = field(default_factory=dict)


class Precedence:
    """Remembers which packet last changed each property, while there is a gap in the sequence."""

    def __init__(self) -> None:
        self._histories: defaultdict[bytes, _History] = defaultdict(_History)
        self._touched: defaultdict[int, set[bytes]] = defaultdict(set)
        self._changes = 0

    def __len__(self) -> int:
        """The changes that are remembered: one for each entity in each packet."""
        return self._changes

    def still_true(self, event: events.Event, sequence: int) -> events.Event:
        """The event, without whatever a packet with a higher number has replaced."""
        if isinstance(event, events.Entities):
            records = (self._written(record, sequence) for record in event.records)
            return events.Entities([record for record in records if record])
        if isinstance(event, events.Erased):
            return events.Erased([id_ for id_ in event.ids if self._erased(id_, sequence)])
        return event

    def forget(self, sequence: int) -> None:
        """Drops what is remembered of a packet, once no earlier one can come any more."""
        touched = self._touched.pop(sequence, ())
        self._changes -= len(touched)
        for identity in touched:
            history = self._histories[identity]
            if max(history.written, history.erased) <= sequence:
                del self._histories[identity]

    def _history(self, identity: bytes, sequence: int) -> _History:
        self._changes += identity not in self._touched[sequence]
        self._touched[sequence].add(identity)
        return self._histories[identity]

    def _written(self, record: events.EntityRecord, sequence: int) -> events.EntityRecord | None:
        history = self._history(record.id, sequence)
        if sequence >= history.written:
            history.kind, history.written = record.kind, sequence
        if sequence < history.erased or record.kind != history.kind:
            return None
        newest = history.properties
        values = {k: v for k, v in record.values.items() if newest.get(k, -1) <= sequence}
        newest |= dict.fromkeys(values, sequence)
        return record._replace(values=values)

    def _erased(self, identity: bytes, sequence: int) -> bool:
        history = self._history(identity, sequence)
        history.erased = max(history.erased, sequence)
        return sequence > history.written
