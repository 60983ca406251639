"""One module for each render pass. `renderer` gives their order."""
