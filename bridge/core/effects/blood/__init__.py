"""Blood: wounds, and the spray, stains and pools that they make."""
