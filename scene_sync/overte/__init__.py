"""Overte: its exported worlds, its live domains, and its directory of places.

source.py has the entry points. Exports, packets and recordings all become properties
(properties.py) in an `EntityStore`, which translates them into our entities (translate.py).
For a live domain, connection.py owns the socket, client.py the session, and one handler
(handler.py) the traffic with each server.
"""
