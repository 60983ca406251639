"""The formats that trimesh reads for us.

Each module checks a file against the limits, has trimesh read it, applies its units and up axis,
and adds or warns of what trimesh leaves out.
"""
