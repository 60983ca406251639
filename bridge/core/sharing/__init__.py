"""The visitor's copy of a shared room: it asks the room, and follows what the room decides."""
