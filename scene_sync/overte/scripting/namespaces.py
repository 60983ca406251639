"""The parts of the script API. Their JavaScript runs in this order, after `js/host.js`."""

from collections.abc import Callable

from worldbridge.scene_sync.overte.scripting.audio import Audio
from worldbridge.scene_sync.overte.scripting.avatar import Avatar
from worldbridge.scene_sync.overte.scripting.diagnostics import Diagnostics
from worldbridge.scene_sync.overte.scripting.entities import Entities
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.interaction import Interaction
from worldbridge.scene_sync.overte.scripting.location import Location
from worldbridge.scene_sync.overte.scripting.messaging import Messaging
from worldbridge.scene_sync.overte.scripting.mirror import Mirror
from worldbridge.scene_sync.overte.scripting.namespace import Namespace
from worldbridge.scene_sync.overte.scripting.stored_values import StoredValues

NAMESPACES: tuple[Callable[[ScriptHost], Namespace], ...] = (
    Diagnostics,
    # Whatever mirrors entities comes before what reads that mirror.
    Mirror,
    Entities,
    Audio,
    Avatar,
    Interaction,
    Location,
    StoredValues,
    Messaging,
)


def install(host: ScriptHost) -> None:
    """The host imports this module only when a world first has a script."""
    for make in NAMESPACES:
        host.namespaces.append(make(host))
