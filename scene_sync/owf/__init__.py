"""The Open World Format: its packages, its edits, and both ends of its live rooms."""
