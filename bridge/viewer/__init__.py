"""`api.show`, which runs in the user's own process. Its other half is `scene_sync.python`."""
