"""The desktop as a display: the mirror window, its keyboard and its mouse."""
