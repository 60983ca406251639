"""Turns a URL into a model or texture that is ready to draw.

In the frame process each world has a `client`, and they share one `process`. `pipeline` runs the
rest in child processes: `net` fetches, `formats` loads, `processing` optimises, and `disk` keeps
the result. `types` holds the models, textures and references that the other packages see.
"""
