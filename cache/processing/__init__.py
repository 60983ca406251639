"""The slow work on what has loaded: resampling, levels of detail, collision data, convex parts."""
