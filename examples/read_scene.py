"""Lists the five entities of a world that have the most triangles.

python examples/read_scene.py [ADDRESS]
"""

import sys

from worldbridge.api import open_world

with open_world(sys.argv[1] if len(sys.argv) > 1 else "demo") as visit:
    entities = visit.entities()
    print(f"{visit.name}: {len(entities)} entities")
    for entity in sorted(entities, key=lambda entity: -entity.triangles)[:5]:
        print(f"{entity.triangles:>8} triangles  {entity.name}")
