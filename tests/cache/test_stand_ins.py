import asyncio

import numpy as np
import pytest
from PIL import Image

from worldbridge.cache.errors import AssetError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin


def built_in(name):
    fetcher = Fetcher(Access(offline=True), Origin())
    fetched = asyncio.run(fetcher.fetch(f"qrc:///serverless/Textures/{name}"))
    with Image.open(fetched.path) as image:
        return np.asarray(image)


def test_each_image_has_a_stand_in_that_suits_its_name():
    assert (built_in("concreteNormal512.jpg") == (128, 128, 255)).all()
    alpha = built_in("default_particle.png")[..., 3]
    assert alpha[32, 32] > 250 and not alpha[0].any()
    night = built_in("galaxySkybox.jpg")
    assert night.shape[1] == 2 * night.shape[0] and night.mean() < 15 and night.max() > 200
    day = built_in("sky.texmeta.json")
    assert day[0, 0, 2] > 3 * day[0, 0, 0]
    assert built_in("wall_l.png").mean() == pytest.approx(167, abs=3)


def test_a_model_has_none():
    with pytest.raises(AssetError, match="built into Overte's own program"):
        built_in("dome.fst")
