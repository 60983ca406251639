"""Bodies: poses worked out from the head and hands, and the visitor's own figure."""
