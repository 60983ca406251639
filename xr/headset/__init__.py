"""The headset as a display, through OpenXR.

`headset` waits for a runtime with a `probe`, and then runs a `session` until the runtime goes.
"""
