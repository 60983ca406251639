import pytest

from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.address import AddressError, check_destination, without_secret


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("ws://den:9879#pin=1234", "ws://den:9879"),
        ("ws://den/?pin=1234&seat=2", "ws://den/"),
        ("ws://den/?seat=2&t=token", "ws://den/?seat=2"),
        ("My world#pin=1234", "My world"),
        ("https://ada:p@ss@den:8080/a@2x.glb", "https://den:8080/a@2x.glb"),
        ("hifi://@ada", "hifi://@ada"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert without_secret(address) == shown


@pytest.mark.parametrize("address", ["/etc/a.world", "../a.world", "file:///a.world", "~/a.glb"])
def test_a_remote_world_cannot_link_to_a_local_file(address):
    with pytest.raises(AddressError, match="remote world"):
        check_destination(address, Origin(hosts=("world.test",)))


def test_a_local_worlds_odd_links_are_only_bad_links(tmp_path):
    origin = Origin(folder=str(tmp_path), local=True)
    assert check_destination("~nobody-9/a.world", origin) == str(tmp_path / "~nobody-9/a.world")
    with pytest.raises(AddressError, match="not a usable address"):
        check_destination("a\0.world", origin)
