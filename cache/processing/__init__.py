"""The slow work on a loaded model: levels of detail, collision data and convex parts."""
