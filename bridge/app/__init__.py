"""The running program: the frame loop, the open world, and the streaming of its assets."""
