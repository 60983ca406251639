"""Fracture: cutting an entity into convex cells, and deciding which of them an impact frees.

The subject is the entity being broken. Convex cells fill it (`proxies`), and its drawn triangles,
the skin, are shared out among them (`root_fragments`). A cell with its skin is a fragment. Planes
cut the fragments smaller (`cutting`), and the result is cached (`precut`).

A full impact frees every fragment. A lighter one breaks some of the bonds between them (`damage`),
and what still stands becomes a remnant. Fragments that move as one are a piece (`meshing`), which
flies as debris. `breaker` runs these steps, and `scheduler` spreads them over ticks.
"""
