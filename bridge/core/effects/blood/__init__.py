"""Wounds, and the spray, stains and pools that come of them."""
