"""The control socket: how commands and other programs talk to the running Worldbridge."""
