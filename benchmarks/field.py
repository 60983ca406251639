"""Frame time for a field of entities over 64 meshes, a tenth of them moving, beside Panda3D."""

from frames.timing import main

if __name__ == "__main__":
    main("field", 10_000, "panda3d_instanced", __doc__)
