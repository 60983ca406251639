"""What can be heard in each frame. `worldbridge.xr.audio` plays it."""
