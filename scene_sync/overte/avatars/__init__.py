"""Overte's avatar mixer, which tells everybody in a domain how the others look and move.

coding.py, records.py, traits.py and identity.py read and write its packets. crowd.py keeps the
other people, belongings.py what they wear and hold, and own_avatar.py ourselves. mixer.py is the
handler that joins them.
"""
