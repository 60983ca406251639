"""The world that a user's Python program shows. Its other half is `worldbridge.viewer`."""
