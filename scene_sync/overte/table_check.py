"""Holds a domain's first entities back until it is clear that our table fits its packets.

Under a wrong table most sections fail to decode, but a few decode by chance. What they
hold is then garbage, so the sections that decode are shown only if they are the majority.
"""

from worldbridge.scene_sync.overte import events

_SAMPLE = 32


class TableCheck:
    """Judges the table anew at each pass, by that pass's first sections."""

    def __init__(self) -> None:
        self._held: list[events.Event] = []
        self._mismatches = 0
        self._fits: bool | None = None

    def filter(self, event: events.Event) -> list[events.Event]:
        """Takes an event, and returns those that can now be acted on."""
        is_change = isinstance(event, events.Entities | events.Erased)
        if isinstance(event, events.PassBegan):
            self._held, self._mismatches, self._fits = [], 0, None
        if self._fits is not None:
            return [] if is_change and not self._fits else [event]
        self._mismatches += isinstance(event, events.TableMismatch)
        self._held += [event] * is_change
        if isinstance(event, events.PassEnded) or len(self._held) + self._mismatches >= _SAMPLE:
            return self._decide() + [event] * (not is_change)
        return [] if is_change else [event]

    def _decide(self) -> list[events.Event]:
        held, self._held = self._held, []
        decoded = sum(isinstance(event, events.Entities) for event in held)
        self._fits = not self._mismatches or decoded > self._mismatches
        refusal = "most of the domain's entities cannot be read, so none is shown"
        return held if self._fits else [events.Trouble(refusal)]
