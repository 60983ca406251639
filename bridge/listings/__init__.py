"""Long lists for the menu. A child process makes and holds each, and sends a few rows at a time."""
