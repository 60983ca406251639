"""Chat, and what the visitor has chosen about the people who are there."""
