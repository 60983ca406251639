"""The scene graph in the frame process: columns of entities, and what each one draws.

Sources fill it through deltas, the simulation writes to it, and the renderer reads it. Nothing here
knows a protocol or GL.
"""
