"""The visitor: their controls, their movement, and where they arrive."""
