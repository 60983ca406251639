"""Turns a URL into a model or texture that is ready to draw.

`client` is the frame process's way in. `pipeline` runs the rest in child processes: `net` fetches,
`formats` loads, `processing` optimises and `disk` keeps the result, whose shape `types` gives.
"""
