import pytest

from tests.scene_sync.overte.worlds import Opened, entity
from worldbridge.scene_sync.overte.legacy import upgraded


def opened(version, kind, **properties):
    return Opened(*upgraded([entity("it", kind, **properties), 7], version))["it"]


@pytest.mark.parametrize(
    ("properties", "image"),
    [
        ({"keyLight": {"ambientURL": "a.jpg"}, "skybox": {"url": "s.jpg"}}, "atp:/a.jpg"),
        ({"skybox": {"url": "s.jpg"}}, "atp:/s.jpg"),
        ({"keyLight": 3}, None),
    ],
)
def test_an_old_zone_has_ambient_light_if_it_has_an_image(properties, image):
    zone = opened(81, "Zone", **properties).zone
    assert (zone.ambient and zone.ambient.texture.url) == image
    assert zone.sun and zone.sky is None


@pytest.mark.parametrize("version", [82, None, "57"])
def test_other_zones_inherit(version):
    zone = opened(version, "Zone", backgroundMode="skybox").zone
    assert (zone.sun, zone.sky) == (None, None)


def test_an_old_material_is_read_from_its_user_data():
    ball = opened(86, "Material", materialURL="userData", userData='{"materials": {"unlit": true}}')
    assert ball.material.unlit


@pytest.mark.parametrize(("version", "rotation"), [(131, (0, 0, 0, 1)), (132, (0, 1, 0, 0))])
def test_an_old_billboard_ignores_its_rotation(version, rotation):
    assert opened(version, "Image", billboardMode="yaw", rotation=[0, 1, 0, 0]).rotation == rotation
