"""The entity properties that we act on, under Overte's names, with their defaults.

Files and packets are both read into this form: vectors and colours are tuples, enums are
lower-case words, UUIDs are 16 bytes, and None means unset.
"""

import math
from functools import cache
from typing import Any

from worldbridge.base.vectors import IDENTITY, ZERO

Properties = dict[str, Any]

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_TINT = {"color": _WHITE, "alpha": 1.0}

MOVEMENT: Properties = {
    "position": ZERO,
    "rotation": IDENTITY,
    "velocity": ZERO,
    "angularVelocity": ZERO,
    "acceleration": ZERO,
    "damping": 0.39347,
    "angularDamping": 0.39347,
}
STILL: Properties = dict.fromkeys(("velocity", "angularVelocity", "acceleration"), ZERO)
_COMMON: Properties = MOVEMENT | {
    "parentID": None,
    "parentJointIndex": 65535,
    "visible": True,
    "name": "",
    "userData": "",
    "href": "",
    "dimensions": (0.1, 0.1, 0.1),
    "registrationPoint": (0.5, 0.5, 0.5),
    "canCastShadow": True,
    "renderLayer": "world",
    "renderWithZones": (),
    "billboardMode": "none",
    "restitution": 0.5,
    "friction": 0.5,
    "lifetime": -1.0,
    "collisionless": False,
    "collisionMask": 31,
    "script": "",
    "scriptTimestamp": 0,
    "locked": False,
    "cloneable": False,
    "grab.grabbable": True,
    "grab.grabDelegateToParent": True,
    "dynamic": False,
    "gravity": ZERO,
    "density": 1000.0,
    # Only scripts read these.
    "description": "",
    "tags": (),
    "lastEditedBy": None,
    "serverScripts": "",
    "ignorePickIntersection": False,
    "cloneLifetime": 300.0,
}
_SHAPE = _TINT | {"unlit": False, "shape": "sphere", "innerRadius": 0.25}
_OWN: dict[str, Properties] = {
    "Box": _SHAPE | {"shape": "cube"},
    "Sphere": _SHAPE,
    "Shape": _SHAPE,
    "Model": {
        "shapeType": "none",
        "textures": "",
        "modelURL": "",
        "useOriginalPivot": False,
        "animation.url": "",
        "animation.fps": 30.0,
        "animation.running": False,
        "animation.loop": True,
    },
    "Text": {
        "text": "",
        "lineHeight": 0.1,
        "textColor": _WHITE,
        "textAlpha": 1.0,
        "backgroundColor": _BLACK,
        "backgroundAlpha": 1.0,
        **dict.fromkeys(("leftMargin", "topMargin", "rightMargin", "bottomMargin"), 0.0),
        "alignment": "left",
        "verticalAlignment": "top",
        "textEffect": "none",
        "textEffectColor": _WHITE,
        "textEffectThickness": 0.2,
    },
    "Image": _TINT
    | {"imageURL": "", "emissive": False, "keepAspectRatio": True, "subImage": (0, 0, 0, 0)},
    "Web": {"alpha": 1.0, "sourceUrl": "https://overte.org/"},
    "ParticleEffect": _TINT
    | {
        "shapeType": "ellipsoid",
        "textures": "",
        "maxParticles": 1000,
        "lifespan": 3.0,
        "isEmitting": True,
        "emitRate": 15.0,
        "emitSpeed": 5.0,
        "speedSpread": 1.0,
        "emitOrientation": (-0.7071068, 0.0, 0.0, 0.7071068),
        "emitDimensions": ZERO,
        "azimuthStart": -math.pi,
        "azimuthFinish": math.pi,
        "emitAcceleration": (0.0, -9.8, 0.0),
        "accelerationSpread": ZERO,
        "particleRadius": 0.025,
        **dict.fromkeys(("polarStart", "polarFinish", "radiusSpread"), 0.0),
        **dict.fromkeys(("particleSpin", "spinSpread", "alphaSpread"), 0.0),
        "colorSpread": _BLACK,
        "emitRadiusStart": 1.0,
        "emitterShouldTrail": False,
        "rotateWithEntity": False,
        **{
            f"{n}{end}": None
            for n in ("radius", "color", "alpha", "spin")
            for end in ("Start", "Finish")
        },
    },
    "Line": {"color": _WHITE, "linePoints": ()},
    "PolyLine": {
        "color": _WHITE,
        "textures": "",
        **dict.fromkeys(("linePoints", "strokeWidths", "normals", "strokeColors"), ()),
        "glow": False,
    },
    "Grid": _TINT | {"majorGridEvery": 5, "minorGridEvery": 1.0},
    "Light": {
        "color": _WHITE,
        "isSpotlight": False,
        "intensity": 1.0,
        "exponent": 0.0,
        "cutoff": math.pi / 2,
        "falloffRadius": 0.1,
    },
    "Zone": {
        "shapeType": "box",
        "keyLight.color": _WHITE,
        "keyLight.intensity": 1.0,
        "keyLight.direction": (0.0, -1.0, 0.0),
        "keyLight.castShadows": False,
        "ambientLight.ambientIntensity": 0.5,
        "ambientLight.ambientURL": "",
        "ambientLight.ambientColor": _BLACK,
        "skybox.color": _BLACK,
        "skybox.url": "",
        "haze.hazeRange": 1000.0,
        "haze.hazeColor": (128, 154, 179),
        "haze.hazeGlareColor": (255, 229, 179),
        "haze.hazeEnableGlare": False,
        "haze.hazeGlareAngle": 20.0,
        "haze.hazeAltitudeEffect": False,
        "haze.hazeCeiling": 200.0,
        "haze.hazeBaseRef": 0.0,
        "haze.hazeBackgroundBlend": 0.0,
        **dict.fromkeys(("keyLightMode", "ambientLightMode", "skyboxMode", "hazeMode"), "inherit"),
        "bloom.bloomIntensity": 0.25,
        "bloom.bloomThreshold": 0.7,
        "bloom.bloomSize": 0.9,
        "tonemapping.curve": "srgb",
        "tonemapping.exposure": 0.0,
        **dict.fromkeys(("bloomMode", "tonemappingMode"), "inherit"),
        "flyingAllowed": True,
        "audio.reverbEnabled": False,
        "audio.reverbTime": 1.0,
        "audio.reverbWetLevel": 50.0,
    },
    "Sound": {
        "soundURL": "",
        "volume": 1.0,
        "timeOffset": 0.0,
        "pitch": 1.0,
        "playing": True,
        "loop": True,
        "positional": True,
        "localOnly": False,
    },
    "Material": {
        "materialURL": "",
        "materialData": "",
        "priority": 0,
        "parentMaterialName": "0",
        "materialMappingMode": "uv",
        "materialMappingPos": (0.0, 0.0),
        "materialMappingScale": (1.0, 1.0),
        "materialMappingRot": 0.0,
        "materialRepeat": True,
    },
}
_LARGEST = 1e12


@cache
def _defaults(kind: str) -> Properties:
    return _COMMON | _OWN[kind]


def defaults_of(kind: str) -> Properties:
    """The default properties of a type. The result is shared, so copy it before changing it."""
    return _defaults(kind) if kind in _OWN else _COMMON


def is_finite(value: Any) -> bool:
    """False if any number in the value is NaN, or too large to compute with."""
    if isinstance(value, tuple):
        return all(map(is_finite, value))
    return not isinstance(value, float) or abs(value) < _LARGEST
