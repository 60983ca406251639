"""How a world is to be opened, beyond its address and the settings."""

from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.model_axes import ModelAxes, Units, Up

if TYPE_CHECKING:
    from worldbridge.scene_sync.source.session import Request
    from worldbridge.settings import Settings


class OpenOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    mappings: tuple[tuple[str, str], ...] = ()
    """URL prefixes, and the local folders that stand in for them."""
    offline: bool = False
    no_scripts: bool = False
    record: str | None = None
    """A file in which to save the visit's packets."""
    units: Units | None = None
    up: Up | None = None
    """The unit and the up axis of an address that is a model."""

    def __post_init__(self) -> None:
        for text in (self.record or "", *chain.from_iterable(self.mappings)):
            try:
                text.encode()
            except UnicodeEncodeError:
                raise WorldbridgeError(f"'{text}' is not UTF-8 text") from None

    def request(
        self,
        address: str,
        settings: "Settings",
        *,
        persistent: bool = False,
        lockstep: bool = False,
        silent: bool = False,
    ) -> "Request":
        # Imported here so that `join`, which only passes these options on, starts without NumPy.
        from worldbridge.cache.settings import Access
        from worldbridge.scene_sync.address import normalise, scheme_of
        from worldbridge.scene_sync.source.session import Request

        address = normalise(address)
        runs_scripts = settings.scripts.enabled and not self.no_scripts
        return Request(
            address=address,
            source=settings.sources.get(scheme_of(address)),
            access=Access(
                limits=settings.limits,
                cache=settings.cache,
                offline=self.offline,
                mappings=self.mappings,
            ),
            link=settings.link,
            discovery=settings.discovery,
            overte=settings.overte,
            scripts=structs.replace(settings.scripts, enabled=runs_scripts),
            lockstep=lockstep,
            persistent=persistent,
            record=self.record,
            sounds=settings.sound.enabled and not silent,
            axes=ModelAxes(self.units, self.up),
        )
