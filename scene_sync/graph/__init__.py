"""The scene graph in the frame process: columns of entities, and what each draws."""
