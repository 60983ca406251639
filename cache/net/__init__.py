"""Fetching files: HTTP and its caching rules, and which addresses a world may reach."""
