"""The cache gives a world nothing that it could not have fetched itself."""

import hashlib
import socket

import pytest

from tests.cache.sites import HOME, get, reply, site
from tests.support.asynchronous import asynchronous
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net.relay import open_relay
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.source import dispatch
from worldbridge.scene_sync.source.session import Request, Session

BY_HASH = f"atp:{hashlib.sha256(b'secret').hexdigest()}.glb"
STRANGER = Origin(hosts=("worlds.test",))


async def refusing(url):
    raise AssetError("the domain has no such asset")


@asynchronous
async def test_a_hash_does_not_open_a_private_download_to_a_remote_world():
    async with site(lambda _: reply(b"secret")) as (base, _):
        assert await get(base) == b"secret"
    domain = Origin(relay=await open_relay(refusing), domain="host a")
    for origin, words in ((STRANGER, "only in a live"), (domain, "no such asset")):
        with pytest.raises(AssetError, match=words):
            await get(BY_HASH, origin)
    assert await get(BY_HASH, Origin(local=True)) == b"secret"


@asynchronous
async def test_a_domain_is_spared_sending_a_file_again_but_no_other_gets_it():
    async def giving(url):
        return b"secret", url

    await get("atp:/a.glb", Origin(relay=await open_relay(giving), domain="host a"))
    relay = await open_relay(refusing)
    assert await get(BY_HASH, Origin(relay=relay, domain="host a")) == b"secret"
    with pytest.raises(AssetError, match="no such asset"):
        await get(BY_HASH, Origin(relay=relay, domain="host b"))


@asynchronous
async def test_a_link_does_not_open_the_copy_of_a_private_world_whose_host_is_gone(monkeypatch):
    async with site(lambda _: reply(b'{"version": 3, "entities": []}')) as (base, _):
        await get(address := f"{base}/home.json")

    def not_found(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "not found")

    def follow(referrer):
        request = Request(address=address, access=Access(offline=True), referrer=referrer)
        return dispatch.run(Session(request))

    monkeypatch.setattr(socket, "getaddrinfo", not_found)
    await follow(HOME)
    with pytest.raises(WorldbridgeError, match="not in the cache"):
        await follow(STRANGER)
