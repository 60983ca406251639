"""The GPU-driven renderer."""
