"""Keeps a very large world's entities as bytes, in a quarter of the memory that objects take."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from operator import attrgetter
from typing import Any

from msgspec import defstruct, msgpack, structs

from worldbridge.scene_sync.components.entity import COMPONENTS, LABELS, PLACEMENT, Entity
from worldbridge.scene_sync.source.encoding import encode

_OWN_FIELDS = LABELS + PLACEMENT
_own_values, _components = attrgetter(*_OWN_FIELDS), attrgetter(*COMPONENTS)
_Packed: Any = defstruct(
    "_Packed",
    [
        ("components", int),
        *(
            (name, tuple if isinstance(default, tuple) else Any, default)
            for name, default in zip(_OWN_FIELDS, _own_values(Entity()), strict=True)
        ),
    ],
    omit_defaults=True,
    rename={name: chr(number) for number, name in enumerate(("components", *_OWN_FIELDS), 65)},
)
"""The number of an entity's components, and the rest of its fields under names of one letter."""
_decode = msgpack.Decoder(_Packed).decode


class PackedEntities(MutableMapping[int, Entity]):
    """Entities by their keys. Each distinct set of components is kept once, under a number."""

    def __init__(self, entities: Mapping[int, Entity]) -> None:
        self._packed: dict[int, bytes] = {}
        self._components: dict[int, dict[str, Any]] = {}
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._users: Counter[int] = Counter()
        self._new_numbers = itertools.count()
        self.update(entities)

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[int]:
        return iter(self._packed)

    def __contains__(self, key: object) -> bool:
        return key in self._packed

    def __getitem__(self, key: int) -> Entity:
        own = structs.asdict(_decode(self._packed[key]))
        components = self._components[own.pop("components")]
        return Entity(key=key, **own, **components)

    def __setitem__(self, key: int, entity: Entity) -> None:
        number, old = self._number_of(_components(entity)), self._packed.get(key)
        self._packed[key] = encode(_Packed(number, *_own_values(entity)))
        self._users[number] += 1
        if old is not None:
            self._release(old)

    def __delitem__(self, key: int) -> None:
        self._release(self._packed.pop(key))

    def _number_of(self, components: tuple[Any, ...]) -> int:
        if (number := self._numbers.get(components)) is None:
            number = self._numbers[components] = next(self._new_numbers)
            named = zip(COMPONENTS, components, strict=True)
            self._components[number] = {name: value for name, value in named if value is not None}
        return number

    def _release(self, packed: bytes) -> None:
        number = _decode(packed).components
        self._users[number] -= 1
        if not self._users[number]:
            components = tuple(map(self._components.pop(number).get, COMPONENTS))
            del self._users[number], self._numbers[components]
