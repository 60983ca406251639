"""Collision, rigid bodies and ray casts. Colliders exist only near the visitor and bodies."""
