"""Signing in to a directory. A domain sees only signatures, made with a key that stays here."""

import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import platformdirs
from msgspec import Struct

from worldbridge.base.atomic_write import write_atomically
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.overte.domain_messages import Credentials
from worldbridge.scene_sync.overte.places import is_private

_VERSION = 1


class AccountError(WorldbridgeError):
    pass


class Account(Struct, frozen=True):
    """The stored sign-in. It has no password or token, since a visit needs only the key."""

    version: int
    directory: str
    user: str
    private_key: bytes

    def __repr__(self) -> str:
        return f"Account({self.user!r} at {self.directory!r})"


def account_file() -> Path:
    return platformdirs.user_data_path("worldbridge") / "overte-account.json"


def stored_account() -> Account | None:
    try:
        account = msgspec.json.decode(account_file().read_bytes(), type=Account)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError):
        account = None
    if account is None or account.version != _VERSION:
        raise AccountError(f"{account_file()} cannot be read; use 'worldbridge login' again")
    return account


def credentials_of(account: Account) -> Credentials:
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import padding, rsa

    key = None
    with suppress(ValueError):
        key = serialization.load_der_private_key(account.private_key, None)
    if not isinstance(key, rsa.RSAPrivateKey):
        raise AccountError(f"the key in {account_file()} is damaged; use 'worldbridge login' again")
    return Credentials(
        account.user, lambda text: key.sign(text, padding.PKCS1v15(), hashes.SHA256())
    )


async def log_in(directory: str, user: str, password: str) -> Account:
    """Registers a new key with the account, which displaces any other program's."""
    import aiohttp
    from cryptography.hazmat.primitives import serialization as formats
    from cryptography.hazmat.primitives.asymmetric import rsa

    from worldbridge.scene_sync.overte.directory import DirectoryError, call

    _require_encryption(directory)
    key = rsa.generate_private_key(65537, 2048)
    upload = aiohttp.FormData()
    public = key.public_key().public_bytes(formats.Encoding.DER, formats.PublicFormat.PKCS1)
    upload.add_field("public_key", public, filename="public_key")
    form = {"grant_type": "password", "username": user, "password": password, "scope": "owner"}
    try:
        grant = await call(directory, "POST", "/oauth/token", data=form)
        if not isinstance(token := grant.get("access_token"), str) or not token.isprintable():
            raise DirectoryError("the directory gave no token")
        bearer = {"Authorization": f"Bearer {token}"}
        await call(directory, "PUT", "/api/v1/user/public_key", data=upload, headers=bearer)
    except DirectoryError as error:
        raise AccountError(f"could not sign in as {user}: {error}") from None
    private = key.private_bytes(
        formats.Encoding.DER, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    )
    account = Account(
        _VERSION, directory.rstrip("/"), str(grant.get("account_name") or user), private
    )
    with suppress(FileNotFoundError):
        account_file().chmod(0o600)  # the new file takes the old one's mode
    write_atomically(account_file(), msgspec.json.encode(account))
    return account


def log_out() -> bool:
    """Deletes the stored account. Returns False if there was none."""
    try:
        account_file().unlink()
    except FileNotFoundError:
        return False
    return True


def fingerprint() -> bytes:
    """The lasting ID by which domains admit and ban. It is random, so it reveals nothing."""
    path = account_file().with_name("overte-fingerprint")
    with suppress(OSError):
        if len(stored := path.read_bytes()) == 16:
            return stored
    fresh = secrets.token_bytes(16)
    with suppress(OSError):
        write_atomically(path, fresh)
    return fresh


def _require_encryption(directory: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(directory)
        if (
            parts.scheme == "https"
            or parts.hostname == "localhost"
            or is_private(parts.hostname or "")
        ):
            return
    raise AccountError(f"{directory} is not an https: URL, so the password would travel openly")
