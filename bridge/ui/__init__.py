"""Worldbridge's own interface: the menu, the overlays and the tabletop.

`interface` is what the frame loop calls. The menu and the overlays draw on a `canvas`, a layer of
their own, as panels of cards and words. The menu shows one of its `pages`, which are made of
`widgets`. What belongs to a world, such as captions, is in `core.hud`.
"""
