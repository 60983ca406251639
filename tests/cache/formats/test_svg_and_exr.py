import base64
import io

import numpy as np
import OpenEXR
import pytest

from tests.cache.kit import LIMITS, plain_image
from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.image import decode
from worldbridge.cache.settings import Limits

RED = '<rect width="100%" height="100%" fill="red"/>'


def svg(body, size='width="40" height="20"', prolog=""):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink"'
    return f"{prolog}<svg {spaces} {size}>{body}</svg>".encode()


def holding(picture):
    inline = base64.b64encode(picture).decode()
    return svg(f'<image width="40" height="20" x:href="data:image/png;base64,{inline}"/>')


def exr(channels, size=(4, 8), dtype="f4", **header):
    planes = {name: np.full(size, value, dtype) for name, value in channels.items()}
    OpenEXR.File(header, planes).write(file := io.BytesIO())
    return file.getvalue()


def middle(image):
    return image.getpixel((image.width // 2, image.height // 2))


@pytest.mark.parametrize(
    "data",
    [
        svg(RED),
        svg(RED, 'viewBox="0 0 2 1"'),
        svg(RED, 'width="4in" height="2in"'),
        svg(RED, 'width="4000000" height="2000000"'),
        svg(RED, prolog='\ufeff<?xml version="1.0"?>\n<!-- a -->\n<!DOCTYPE svg SYSTEM "a.dtd">'),
        svg(f'<script>go()</script><a href="http://site.test/">{RED}</a>'),
        svg(f'<defs><g id="a">{RED}</g></defs><use x:href="#a"/>'),
        holding(plain_image("red")),
    ],
)
def test_an_svg_is_drawn_at_one_size_and_keeps_its_shape(data):
    image = decode(data, LIMITS)
    assert (image.size, middle(image)) == ((1024, 512), (255, 0, 0, 255))


def test_flowed_text_and_css_variables_are_not_read_as_the_manual_says():
    flowed = f"<flowRoot><flowRegion>{RED}</flowRegion><flowPara>Hi</flowPara></flowRoot>"
    assert decode(svg(flowed), LIMITS).getbbox() is None
    variable = '<style>:root{--c:red}</style><rect width="40" height="20" style="fill:var(--c)"/>'
    assert middle(decode(svg(variable), LIMITS)) == (0, 0, 0, 255)


@pytest.mark.parametrize("family", ["", 'font-family="No Such Font"'])
def test_an_svgs_text_shows_on_a_clear_ground(family):
    alpha = np.asarray(decode(svg(f'<text y="16" {family}>Hi</text>'), LIMITS))[..., 3]
    assert 0.02 < (alpha == 255).mean() < 0.3


@pytest.mark.parametrize(
    "body",
    [
        '<image width="40" height="20" href="{}"/>',
        '<image width="40" height="20" x:href="file://{}"/>',
        '<filter id="f"><feImage x:href="{}"/></filter><g filter="url(#f)"/>',
        '<image width="40" height="20" href="data:image/svg+xml,{}"/>',
    ],
)
def test_an_svg_reads_no_file(body, tmp_path):
    (private := tmp_path / "private.png").write_bytes(plain_image("red"))
    with pytest.raises(AssetError, match="may only embed"):
        decode(svg(body.format(private)), LIMITS)


@pytest.mark.parametrize(
    ("data", "pixel"),
    [
        (exr({"R": 0.216, "G": 50, "B": -1}), (128, 255, 0)),
        (exr({"R": 0.108, "G": 0.5, "B": np.nan, "A": 0.5}, dtype="f2"), (128, 255, 0, 128)),
        (exr({"Y": 0.216}, compression=OpenEXR.PIZ_COMPRESSION), (128, 128, 128)),
        (exr({"sky.R": 1, "sky.G": 0, "sky.B": 0, "Z": 9}), (255, 0, 0)),
    ],
    ids=["clipped", "premultiplied", "grey", "layered"],
)
def test_an_exr_becomes_srgb(data, pixel):
    image = decode(data, LIMITS)
    assert (image.size, middle(image)) == ((8, 4), pixel)


def test_an_exr_of_normals_stays_linear():
    assert middle(decode(exr({"R": 0.5, "G": 0.5, "B": 1}), LIMITS, srgb=False)) == (128, 128, 255)


BAD = {
    "declares XML entities": svg("&a;", prolog='<!DOCTYPE svg [<!ENTITY a "aa">]>'),
    "SVG image is damaged": svg(RED)[:-3],
    "SVG image cannot be drawn": svg(RED, 'width="0" height="0"'),
    "limits.depth": svg("<g>" * 300 + "</g>" * 300),
    "65 pixels across": holding(plain_image("red", (65, 1))),
    "66 pixels across": exr({"Y": 1}, (1, 66)),
    "limits.download_bytes": exr(dict.fromkeys("RGBA", 1), (64, 64)),
    "EXR image is damaged": exr({"Y": 1})[:-9],
    "is damaged": exr({"Y": 1})[:40],
    "no R, G and B": exr({"U": 1, "V": 1}),
    "Radiance HDR": b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_image_is_refused_with_its_cause(cause):
    with pytest.raises((AssetError, LimitError), match=cause):
        decode(BAD[cause], Limits(texture_side=64, download_bytes=60_000))
