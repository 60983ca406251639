"""What the frame-rate benchmarks share: their scenes, and a driver for each engine."""
