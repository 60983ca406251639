"""Client entity scripts. `host.py` runs them from the source, and `sandbox.py` is their process."""
