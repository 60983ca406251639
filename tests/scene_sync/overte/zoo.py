"""An entity of every type, with most of what we act on set."""

from tests.scene_sync.overte.worlds import entity, id_of

RED = {"red": 255, "green": 0, "blue": 0}
TURNED = {"x": 0, "y": 0.7071068, "z": 0, "w": 0.7071068}
POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0]]

ZOO = [
    entity("child", parentID=id_of("parent"), position=[1, 0, 0], renderWithZones=[id_of("zone")]),
    entity("parent", "Sphere", position=[5, 0, 0], rotation=TURNED, visible=False, color=RED),
    entity("hexagon", "Shape", shape="Hexagon", alpha=0.5, href="hifi://elsewhere/1,2,3"),
    entity("torus", "Shape", shape="Torus", innerRadius=0.125, unlit=True, canCastShadow=False),
    entity("runner", velocity=[1, 0, 0], acceleration=[0, -9.8, 0], damping=0, billboardMode="yaw"),
    entity(
        "model",
        "Model",
        modelURL="house.fst",
        shapeType="simple-hull",
        useOriginalPivot=True,
        textures='{"wall": "brick.png", "wall_normal": "brick_n.png"}',
        animation={"url": "house.fst", "running": True, "fps": 15},
    ),
    entity(
        "paint",
        "Material",
        parentID=id_of("model"),
        materialURL="materialData",
        materialData='{"materials": {"albedoMap": "paint.png"}}',
        parentMaterialName="[1,mat::roof]",
        materialMappingScale={"x": 4, "y": 2},
    ),
    entity(
        "sign", "Text", text="Grüße", alignment="center", dimensions=[2, 1, 0.01], topMargin=0.25
    ),
    entity("caption", "Text", text="low", verticalAlignment="bottom"),
    entity("picture", "Image", imageURL="art.png", emissive=True),
    entity("line", "Line", linePoints=POINTS, color=RED),
    entity("ribbon", "PolyLine", linePoints=POINTS, strokeWidths=[0.5], strokeColors=[[0, 1, 0]]),
    entity("grid", "Grid", dimensions=[10, 4, 0.01], minorGridEvery=0.5),
    entity("sparks", "ParticleEffect", emitRate=100, lifespan=2, alphaFinish=0, colorStart=RED),
    entity(
        "lamp",
        "Light",
        isSpotlight=True,
        cutoff=30,
        intensity=4,
        falloffRadius=0.5,
        dimensions=[4, 4, 8],
    ),
    entity(
        "zone",
        "Zone",
        dimensions=[20, 20, 20],
        shapeType="sphere",
        rotation=TURNED,
        keyLightMode="enabled",
        keyLight={"direction": [0, 0, -1], "intensity": 2},
        skyboxMode="enabled",
        skybox={"url": "sky.jpg"},
        ambientLightMode="disabled",
        hazeMode="enabled",
        haze={"hazeRange": 100, "hazeBackgroundBlend": 0.25},
    ),
    entity(
        "snow", userData='{"worldbridge": {"surface": "snow", "breakable": {"material": "glass"}}}'
    ),
    *(
        entity(kind, kind)
        for kind in ("Empty", "Web", "PolyVox", "Gizmo", "Sound", "Canvas", "Script")
    ),
    entity("procedural", "ProceduralParticleEffect"),
]
