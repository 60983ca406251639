"""This machine: its terminal, its service files, the user's stored files, and `doctor`."""
