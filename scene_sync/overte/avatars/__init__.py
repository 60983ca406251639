"""Overte's avatar mixer, which tells everybody in a domain how the others look and move.

coding.py, records.py, traits.py and identity.py read and write its packets. crowd.py keeps the
other people, and belongings.py what they wear and hold. own_avatar.py makes our records, and
presence.py sends them. mixer.py is the handler that joins the two sides.
"""
