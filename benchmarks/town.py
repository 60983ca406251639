"""Frame time for a town: 500 textured models, three levels, 64 lamps and 50 characters."""

from frames.timing import main

if __name__ == "__main__":
    main("town", 5_000, "panda3d", __doc__)
