"""Worldbridge brings open virtual worlds to OpenXR headsets on Linux."""
