"""Settings for reaching worlds and finding them."""

from typing import Annotated

from msgspec import Meta

from worldbridge.base.settings import Count, Section


class LinkSettings(Section, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=32)] = "Visitor"
    """What other people in a room see you called."""
    avatar: Annotated[str, Meta(max_length=1000)] = ""
    """The web address of the model that others see you as: a .fst, a glTF or a VRM."""
    share_presence: bool = True
    """Show your figure to the others in a room or a domain."""
    reload: bool = True
    """Show a local world again when its files change."""
    longest_retry: Annotated[float, Meta(ge=0.5, le=600)] = 5.0
    """The most seconds between tries to reach a server that went away."""
    frozen_after: Annotated[float, Meta(ge=1, le=600)] = 15.0
    """Seconds of silence after which a world's process is replaced."""

    def __post_init__(self) -> None:
        if self.avatar and not self.avatar.lower().startswith(("http://", "https://")):
            raise ValueError(
                "the avatar must be an http or https address: other people fetch the model"
                " themselves, and cannot read a file on this computer"
            )


class DiscoverySettings(Section, frozen=True, kw_only=True):
    browse: bool = True
    """The daemon looks for rooms on the local network."""
    auto_join: bool = False
    """The daemon joins the first open room that it finds, when it is in no world."""
    interface: str | None = None
    """Look only on the interface that has this IP address."""
    timeout: Annotated[float, Meta(gt=0, le=60)] = 3.0
    """Seconds to look for rooms, or for one that was asked for by name."""


class OverteSettings(Section, frozen=True, kw_only=True):
    directory: str = "https://mv.overte.org/server"
    """Where place names are looked up."""
    stun: str = "stun1.l.google.com:19302"
    """Asked for our public address, before a visit to a domain on the internet."""
    ice: str = "ice.overte.org:7337"
    """Introduces us to a domain behind NAT, if the directory names no server for that."""
    sign_in: bool = True
    """Visit domains under the account that `login` stored, if there is one."""
    packets_per_second: Annotated[int, Meta(ge=60, le=100_000)] = 9000
    """The most that an entity server is asked to send. It has a cap of its own."""
    patience: Annotated[float, Meta(ge=2, le=600)] = 8.0
    """Seconds of silence after which a domain counts as gone."""


class ScriptSettings(Section, frozen=True, kw_only=True):
    enabled: bool = True
    """Run the client scripts of Overte's entities."""
    count: Count = 1000
    """The most scripts that run at once."""
    megabytes: Annotated[int, Meta(ge=16, le=2048)] = 256
    """The memory of all of a world's scripts."""
    seconds: Annotated[float, Meta(gt=0, le=10)] = 2.0
    """The processor time that a script has in hand. It earns a tenth of the time that passes."""
    core_share: Annotated[float, Meta(ge=0.01, le=1)] = 0.3
    """The share of a core beyond which a visit's scripts are all slowed down."""
    timers: Count = 1000
    """The most timers that a script may have; also connections, and calls made at once."""
    commands: Count = 5000
    """The most that a script may ask for at once, and in each second after that."""
    command_bytes: Count = 4 << 20
    """The same, for the size of what it asks for."""
    entities: Count = 5000
    """The most entities that a script may have added. All together may have four times as many."""
    entity_text: Count = 8 << 20
    """The same, for the characters of text that it has put in entities."""
    entity_files: Count = 1000
    """The same, for the different files that it has ever named in entities."""
    sounds: Count = 64
    """The same, for the sounds that it plays at once."""
    sound_files: Count = 100
    """The same, for the sound files that it loads."""
    files: Count = 100
    """The most files that a script may include or require."""
    fetches: Count = 5000
    """The most files that all scripts may fetch, at once and in each hour after that."""
