"""Keeps a scene graph in step with a world, wherever that world comes from.

A `source` (`overte`, `owf` or `local`) translates its world into `components` in a process of its
own. The frame process applies the changes to the `graph`.
"""
