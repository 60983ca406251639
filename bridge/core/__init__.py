"""The simulation: what happens in a world. It uses no GL, no sockets and no clock.

Each folder is a feature, whose `systems.py` installs it. Start with `simulation.py`.
"""
