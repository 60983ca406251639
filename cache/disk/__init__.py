"""Files on disk: the cache's store, the baked format, and archives."""
