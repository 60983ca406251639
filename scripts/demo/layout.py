"""Where everything in the demo stands: a sandy island, a snowy one, and the bridge between."""

from scripts.demo.models import BRIDGE_START, GALLERY, IRON, PLATEAU, RED, SEA_LEVEL, STONE, WOOD

SPAWN = (3.2, 1.7, 9.5)
LIGHTHOUSE = (5.0, PLATEAU, -20.5)
STEPS, TREAD = 8, 0.36
_GLOW = (0.2, 1.5, 1.9)
_FLAME = (3.0, 1.7, 0.5)


class Layout:
    def __init__(self):
        self.entities = []

    def add(self, name, at=(0, 0, 0), *, turn=0, scale=1, ours=None, **fields):
        """Returns its id. `turn` is about +Y, or else three angles; `ours` is our extension."""
        transform = {"position": [round(value, 3) for value in at]}
        if turn:
            transform["rotation_degrees"] = turn if isinstance(turn, tuple) else (0, turn, 0)
        if scale != 1:
            transform["scale"] = (scale,) * 3
        entity = {"id": len(self.entities) + 1, "name": name, "transform": transform, **fields}
        self.entities.append(entity | ({"ext-worldbridge": ours} if ours else {}))
        return entity["id"]

    def model(self, name, at=(0, 0, 0), **fields):
        """Its file is named by the first word of its name."""
        return self.add(name, at, mesh_asset={"path": f"{name.split()[0]}.glb"}, **fields)

    def box(self, name, at, size, material, **fields):
        shape = {"Cuboid": dict(zip("xyz", size, strict=True))}
        return self.add(name, at, shape=shape, material=material, **fields)


def paint(colour, alpha=1, roughness=0.85, **fields):
    return {"color": (*colour, alpha), "roughness": roughness, **fields}


def glowing(light):
    return paint((0.1, 0.1, 0.1), emissive=(*light, 1))


def lamp(lumens, reach):
    warm = (1, 0.72, 0.42, 1)
    return {
        "light_type": "point",
        "color": warm,
        "intensity": lumens,
        "range": reach,
        "shadows": False,
    }


def sounding(source, volume, radius):
    return {"kind": "sfx", "source": source, "volume": volume, "radius": radius}


def on(event, action, **fields):
    return {"on": event, "action": action, **fields}


def entering(*half_extents):
    return {"event": "area_enter", "volume": {"shape": "box", "half_extents": half_extents}}


def breakable(material, pieces):
    return {"breakable": {"material": material, "pieces": pieces}}


def land(world):
    sea = {"water": {"waves": 0.6}, "shadow": False}
    world.add(
        "sea",
        (0, SEA_LEVEL, 0),
        shape={"Plane": {"x": 4000, "z": 4000}},
        material=paint((0.05, 0.42, 0.52), 0.8),
        ours=sea,
    )
    world.model("sand", (0, 0, 5.5), ours={"surface": "sand", "shadow": False})
    world.model("snow", (0, 0, -21), ours={"surface": "snow"})
    world.model("cliffs", (0, 0, -21))
    world.model("mountains", ours={"solid": False, "shadow": False})
    world.model("bridge", ours={"surface": "wood"})
    for step in range(1, STEPS + 1):
        top, z = PLATEAU * step / STEPS, BRIDGE_START + TREAD * (STEPS - step + 0.5)
        size = (2.8, round(top + 0.8, 3), TREAD)
        world.box(
            f"step {step}", (0, top / 2 - 0.4, z), size, paint(STONE), ours={"surface": "stone"}
        )
    palms = [
        (-6.2, 0, 10, 1.1),
        (-7.8, 4.2, 140, 0.85),
        (8.3, 2.6, 20, 1),
        (-5, 12, 200, 1),
        (8.2, 9.5, -60, 0.9),
    ]
    for number, (x, z, turn, scale) in enumerate(palms, 1):
        world.model(f"palm {number}", (x, 0, z), turn=turn, scale=scale)
    pines = [
        (-8.3, -17.5, 1),
        (-8.2, -22, 1.4),
        (-6, -26.5, 1.6),
        (-2, -27.5, 1.3),
        (1, -25, 1.7),
        (3.5, -28, 1.2),
        (8.3, -24, 1.1),
        (8.3, -16.5, 0.8),
        (-5.5, -14.3, 0.65),
    ]
    for number, (x, z, scale) in enumerate(pines, 1):
        world.model(f"pine {number}", (x, PLATEAU, z), turn=47 * number, scale=scale)
    rocks = [
        (-9.5, -1, 1.5),
        (-7.6, -2.6, 0.8),
        (6.5, -2.6, 1),
        (8, -2.2, 0.55),
        (11, 5, 1.3),
        (13, -11, 1.8),
        (-14, -12, 2.2),
        (-3, 15.5, 1),
    ]
    for number, (x, z, scale) in enumerate(rocks, 1):
        world.model(f"rock {number}", (x, SEA_LEVEL + 0.1, z), turn=71 * number, scale=scale)


def beach(world):
    sign = world.box("signpost", (-2.7, 0.6, 0.4), (0.12, 1.2, 0.12), paint(WOOD), turn=25)
    world.box(
        "signboard", (0, 0.95, 0.09), (1.9, 1.0, 0.08), paint((0.24, 0.17, 0.12)), parent=sign
    )
    words = (
        "Welcome to Worldbridge\nWalk the sand and the snow.\n"
        "Throw a vase. Open the door.\nStep through the ring."
    )
    text = {"text": words, "size": (1.85, 0.95), "line_height": 0.16, "color": (1, 0.93, 0.78)}
    world.add("welcome", (0, 0.95, 0.14), parent=sign, ours={"text": text})
    for number, (x, z) in enumerate([(-1.75, -0.9), (1.75, -0.9)], 1):
        world.add(f"lantern {number}", (x, 0, z), instance_of={"creation": 1})

    for number, (x, z, scale) in enumerate([(3.4, 2.2, 1.25), (4.1, 2.9, 0.9), (3.3, 3.1, 0.7)], 1):
        world.model(f"vase {number}", (x, 0, z), scale=scale, ours=breakable("clay", 16))
    boards = paint((1, 1, 1), base_color_texture="crate.png")
    for number, (x, y, z, turn) in enumerate(
        [(4.7, 0.4, 1.3, 12), (5.6, 0.4, 1.5, -8), (5.15, 1.2, 1.4, 30)], 1
    ):
        world.box(
            f"crate {number}", (x, y, z), (0.8,) * 3, boards, turn=turn, ours=breakable("wood", 12)
        )
    pane = paint((0.65, 0.9, 0.95), 0.35, roughness=0.05)
    world.box(
        "glass", (5.9, 0.8, 3.4), (1.1, 1.6, 0.04), pane, turn=-30, ours=breakable("glass", 30)
    )
    column = {"Prism": {"sides": 8, "radius": 0.26, "height": 2.0}}
    world.add(
        "column", (7.4, 1, 0.8), shape=column, material=paint(STONE), ours=breakable("stone", 24)
    )

    crackling = sounding({"Fire": {"intensity": 0.7, "crackle": 0.7}}, 1, 12)
    fire = world.add("campfire", (-1.2, 0.15, 4.6), light=lamp(30_000, 4), audio=crackling)
    for number in range(3):
        log = {"Prism": {"sides": 6, "radius": 0.07, "height": 0.8}}
        world.add(
            f"log {number + 1}",
            (0, number * 0.04 - 0.08, 0),
            turn=(0, 60 * number, 84),
            parent=fire,
            shape=log,
            material=paint((0.25, 0.16, 0.1)),
        )
    colours = [(1, 0.75, 0.25, 0.9), (1, 0.35, 0.08, 0.7), (0.6, 0.1, 0.05, 0)]
    flames = {
        "count": 50,
        "lifetime": 1,
        "extent": (0.35, 0.05, 0.35),
        "speed": 0.7,
        "spread": 8,
        "radius": (0.14, 0.1, 0.02),
        "colors": colours,
    }
    world.add("flames", parent=fire, ours={"particles": flames})


def teleporters(world):
    x, y, z = LIGHTHOUSE
    up = {"action": "teleport", "destination": (x - 0.6, round(y + GALLERY + 1.7, 2), z + 1.6)}
    gate = world.add(
        "teleporter", (-4.6, 0, 3.6), turn=50, triggers=[on(entering(0.9, 2.5, 0.35), up)]
    )
    dais = {"Prism": {"sides": 8, "radius": 1.4, "height": 0.16}}
    world.add("dais", (0, 0.04, 0), parent=gate, shape=dais, material=paint(STONE))
    for name, radius, tube, material in (
        ("ring", 1.32, 0.13, paint((0.85, 0.65, 0.3), roughness=0.35, metallic=1)),
        ("halo", 1.17, 0.04, glowing(_GLOW)),
    ):
        shape = {"Torus": {"major_radius": radius, "minor_radius": tube}}
        world.add(
            name,
            (0, 1.2, 0),
            turn=(90, 0, 0),
            parent=gate,
            shape=shape,
            material=material,
            ours={"solid": False},
        )
    motes = {
        "count": 60,
        "lifetime": 2.5,
        "extent": (1.8, 1.8, 0.2),
        "speed": 0.12,
        "spread": 180,
        "radius": (0, 0.03, 0),
        "colors": [(0.4, 0.95, 1)],
        "glow": True,
    }
    world.add("motes", (0, 1.2, 0), parent=gate, ours={"particles": motes})

    down = on(entering(0.5, 2.5, 0.5), {"action": "teleport", "destination": SPAWN})
    pad = {"Prism": {"sides": 8, "radius": 0.55, "height": 0.04}}
    world.add(
        "way down",
        (x + 1.7, y + GALLERY + 0.02, z),
        shape=pad,
        material=glowing(_GLOW),
        triggers=[down],
    )


def snowfield(world):
    tower = world.model("lighthouse", LIGHTHOUSE)
    lens = {"Icosahedron": {"radius": 0.55}}
    world.add(
        "beacon",
        (0, GALLERY + 1.7, 0),
        parent=tower,
        shape=lens,
        material=glowing(_FLAME),
        behaviors=[{"Spin": {"speed": 40}}],
    )

    cabin = world.model("cabin", (-3.8, PLATEAU, -19.5), turn=22, ours={"surface": "wood"})

    def swing(degrees):
        return {"action": "animate", "property": "rotation", "to": (0, degrees, 0), "duration": 0.9}

    gone = {"event": "area_exit", "volume": {"shape": "sphere", "radius": 7}}
    hinged = [on({"event": "click", "prompt": "Open the door"}, swing(100)), on(gone, swing(0))]
    door = world.add("door", (-0.6, 1.1, 2), parent=cabin, triggers=hinged)
    world.box("door leaf", (0.6, 0, 0), (1.2, 2.15, 0.08), paint(RED), parent=door)
    world.box("door handle", (1.03, -0.05, 0), (0.05, 0.2, 0.2), paint(IRON), parent=door)
    for side, x in (("left", -1.35), ("right", 1.35)):
        world.box(
            f"{side} window",
            (x, 1.4, 2.16),
            (0.6, 0.6, 0.1),
            glowing((1.6, 0.9, 0.3)),
            parent=cabin,
        )
    found = [
        on({"event": "click", "prompt": "Take the star"}, action, once=True)
        for action in (
            {"action": "show_text", "text": "You found the keeper's star."},
            {"action": "host", "name": "give_item", "args": {"item": "star"}},
            {"action": "remove"},
        )
    ]
    floating = [{"Spin": {"speed": 50}}, {"Bob": {"amplitude": 0.08}}]
    star = {"Icosahedron": {"radius": 0.16}}
    world.add(
        "star",
        (0, 1.3, -0.8),
        parent=cabin,
        shape=star,
        material=glowing(_FLAME),
        light=lamp(100_000, 2.8),
        behaviors=floating,
        triggers=found,
    )
    smoke = {
        "count": 24,
        "lifetime": 6,
        "speed": 0.5,
        "acceleration": (0.08, 0, 0),
        "radius": (0.15, 0.4, 0.7),
        "colors": [(0.9, 0.9, 0.92, 0.35), (0.9, 0.9, 0.92, 0.18), (1, 1, 1, 0)],
    }
    world.add("smoke", (1.2, 4.7, -0.8), parent=cabin, ours={"particles": smoke})

    ice = paint((0.6, 0.85, 1), 0.7, roughness=0.1)
    for number, (x, z, radius) in enumerate([(3.2, -14.2, 0.6), (4.2, -13.8, 0.38)], 1):
        shape = {"Icosahedron": {"radius": radius}}
        world.add(
            f"ice {number}",
            (x, PLATEAU + radius * 0.75, z),
            turn=40 * number,
            shape=shape,
            material=ice,
            ours=breakable("glass", 20),
        )
    flakes = {
        "count": 400,
        "lifetime": 9,
        "extent": (20, 0.5, 18),
        "speed": 0.9,
        "radius": (0.01, 0.03, 0.025),
    }
    wind = sounding({"Wind": {"speed": 0.7, "gustiness": 0.8}}, 0.9, 30) | {"kind": "ambient"}
    above = (0, PLATEAU + 8, -20)
    world.add("snowfall", above, turn=(180, 0, 0), audio=wind, ours={"particles": flakes})


def sailing(world):
    course = [(-17, -8), (-24, -24), (-8, -42), (16, -38), (24, -10), (18, 20), (-14, 24), (-19, 8)]
    waypoints = [(x, SEA_LEVEL, z) for x, z in course]
    path = {"PathFollow": {"waypoints": waypoints, "speed": 1.1, "orient_to_path": True}}
    rolling = {"Swing": {"axis": (0, 0, 1), "amplitude": 4, "frequency": 0.25}}
    world.model("boat", waypoints[0], behaviors=[path, rolling], ours={"smooth_path": True})


def table(world):
    """Things to pick up, and a button, a step from the spawn point."""
    x, z, top = 4.0, 7.7, 0.9
    wood = {"surface": "wood"}
    board = world.box("table", (x, top - 0.04, z), (1.6, 0.08, 0.7), paint(WOOD), ours=wood)
    for side, offset in (("left", -0.65), ("right", 0.65)):
        size = (0.08, top + 0.1, 0.55)
        world.box(f"{side} leg", (offset, -0.52, 0), size, paint(WOOD), parent=board, ours=wood)

    def loose(mass, **fields):
        return {"ext-physics": {"body": "dynamic", "mass": mass, **fields}}

    clay = breakable("clay", 12)
    world.model("vase to throw", (x - 0.55, top, z + 0.1), scale=0.42, ours=clay, **loose(1))
    for number, (offset, height, colour) in enumerate(
        [(-0.16, 0, RED), (0.0, 0, (0.1, 0.4, 0.48)), (-0.08, 1, (0.9, 0.7, 0.25))], 1
    ):
        at = (x + offset, top + 0.07 + 0.14 * height, z + 0.12)
        world.box(f"block {number}", at, (0.14,) * 3, paint(colour), ours=wood, **loose(0.4))
    world.add(
        "gem",
        (x + 0.27, top + 0.07, z + 0.12),
        shape={"Icosahedron": {"radius": 0.08}},
        material=glowing(_GLOW),
        ours={"grabbable": True},
    )

    beacon = next(entity["id"] for entity in world.entities if entity["name"] == "beacon")
    light = paint((1, 0.8, 0.3), 0.75, emissive=(*_FLAME, 1))
    unlit = {"solid": False, "shadow": False}
    world.box("beam", (0, 0, 0), (36, 0.6, 0.6), light, parent=beacon, ours=unlit)
    world.entities[-1]["transform"]["visible"] = False
    switch = {"entity": "beam", "action": {"action": "toggle"}}
    press = on(
        {"event": "click", "prompt": "Switch the lighthouse's beam", "max_distance": 3},
        {"action": "host", "name": "act", "args": switch},
    )
    plate = (0.22, 0.04, 0.22)
    button = world.box(
        "button", (0.6, 0.06, 0.12), plate, paint(IRON), parent=board, triggers=[press]
    )
    cap = {"Prism": {"sides": 8, "radius": 0.08, "height": 0.05}}
    world.add("button cap", (0, 0.04, 0), parent=button, shape=cap, material=glowing((2, 0.1, 0.1)))


def lantern():
    parts = Layout()
    parts.box("post", (0, 0.95, 0), (0.09, 1.9, 0.09), paint(IRON))
    parts.box("flame", (0, 2.03, 0), (0.2, 0.26, 0.2), glowing(_FLAME))
    cap = {"Pyramid": {"base_x": 0.38, "base_z": 0.38, "height": 0.2}}
    parts.add("cap", (0, 2.26, 0), shape=cap, material=paint(IRON))
    return {"id": 1, "name": "lantern", "parts": parts.entities}


def manifest():
    world = Layout()
    for build in (land, beach, teleporters, snowfield, sailing, table):
        build(world)
    return {
        "version": 3,
        "meta": {"name": "Worldbridge demo", "description": "Two islands and a bridge."},
        "environment": {
            "background_color": (0.6, 0.75, 0.9, 1),
            "ambient_intensity": 0,
            "fog_density": 0.0022,
            "fog_color": (0.78, 0.83, 0.9, 1),
            "ext-worldbridge": {
                "sky": {"hour": 15.4, "clouds": 0.35},
                "exposure": 1.25,
                "tone_map": "neutral",
            },
        },
        "camera": {"position": (5.6, 3, 13.6), "look_at": (-1.3, 2.2, -8), "fov_degrees": 48},
        "avatar": {
            "spawn_position": SPAWN,
            "spawn_look_at": (0, 1.7, -8),
            "pov": "first_person",
            "movement_speed": 3,
        },
        "ambience": [
            {"name": "sea", "source": {"Ocean": {"wave_size": 0.4}}, "volume": 0.35},
            {
                "name": "breeze",
                "source": {"Wind": {"speed": 0.3, "gustiness": 0.5}},
                "volume": 0.12,
            },
        ],
        "creations": [lantern()],
        "next_entity_id": len(world.entities) + 1,
        "entities": world.entities,
    }
