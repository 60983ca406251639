"""What Worldbridge itself shows in a world: the menu, notices, overlays and the tabletop."""
