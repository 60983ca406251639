"""The desktop: the mirror window, its keyboard and its mouse."""
