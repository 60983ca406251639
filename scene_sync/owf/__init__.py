"""The Open World Format: its packages, its edits, and both ends of its live rooms.

A package (package.py) or a room gives a `WorldDocument`, which world_sync.py translates into our
entities. A guest's end of a room is client.py and connection.py; the host's is room.py and
server.py. In each pair, the first is the protocol and the second owns the sockets.
"""
