"""What all sources share: the channel between a world and the process that reads it.

A source is a coroutine that fills a `Session` (session.py) in a process of its own (process.py).
Its `Publisher` turns what it does into deltas, which the world takes from a `SourceClient`
(client.py). Everything that is not an entity is a message (messages.py), in either direction.
"""
