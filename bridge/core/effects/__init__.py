"""Effects: footprints and other decals, fracture, dust and blood.

`Effects` is the one entry point. Effects are local, so they change nothing on a server. They take
their randomness from places and names, and count their work in place of timing it, so that a run
repeats exactly.
"""
