"""The visitor: their body, their controls, and what their hands do."""
