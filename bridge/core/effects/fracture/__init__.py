"""Fracture: cutting a thing into convex cells, and deciding which of them a blow frees."""
