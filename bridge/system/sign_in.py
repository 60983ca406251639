"""Signing in to Overte in a child process, since making a key takes far longer than a frame."""

import socket

from msgspec import Struct

from worldbridge.base.responder import respond


class SignIn(Struct, frozen=True):
    directory: str
    user: str
    password: str

    def __repr__(self) -> str:
        return f"SignIn({self.user!r} at {self.directory!r})"


class SignedIn(Struct, frozen=True):
    """The account has been stored."""


def main(connection: socket.socket) -> None:
    respond(connection, SignIn, _sign_in)


def _sign_in(asked: SignIn) -> SignedIn:
    import asyncio

    from worldbridge.scene_sync.overte.account import log_in

    asyncio.run(log_in(asked.directory, asked.user, asked.password))
    return SignedIn()
