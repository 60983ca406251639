"""An Overte export with far more particles than any GPU can draw, all around the eyes."""

import json
import random
from pathlib import Path


def write_smoke(folder, emitters=2000, particles=100_000):
    chance = random.Random(1)

    def emitter():
        radius = 0.01 * 100 ** chance.random()
        return {
            "type": "ParticleEffect",
            "position": {axis: chance.uniform(-5, 5) + 1.7 * (axis == "y") for axis in "xyz"},
            "maxParticles": particles,
            "emitRate": particles / 4,
            "lifespan": 4,
            "emitSpeed": 0.5,
            "emitAcceleration": dict.fromkeys("xyz", 0),
            "polarFinish": 3.14,
            "color": {name: chance.randrange(256) for name in ("red", "green", "blue")},
            "alpha": 0.05,
            "textures": "",
            **dict.fromkeys(("particleRadius", "radiusStart", "radiusFinish"), radius),
        }

    floor = {
        "type": "Box",
        "position": {"x": 0, "y": -0.5, "z": 0},
        "dimensions": {"x": 200, "y": 1, "z": 200},
    }
    world = {
        "Version": 133,
        "Paths": {"/": "/0,1,0/0,0,0,1"},
        "Entities": [floor, *(emitter() for _ in range(emitters))],
    }
    path = Path(folder, "smoke.json")
    path.write_text(json.dumps(world))
    return str(path)
