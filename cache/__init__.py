"""URL in, render-ready model or texture out: fetch, store, load, bake."""
