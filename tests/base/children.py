"""What the tests run in child processes. It imports little, so that they start quickly."""

from worldbridge.base.process import Channel


def obey(connection):
    channel = Channel(connection, str)
    while (order := channel.wait()) not in (None, "die"):
        if order == "allocate":
            bytes(1 << 30)
        while order == "spin":
            pass
        channel.send(order)
