"""Turns baked textures back into images, in the channels that glTF expects."""

import numpy as np
from PIL import Image

from worldbridge.cache.types.material import TextureUse
from worldbridge.cache.types.texture import Texture

Map = tuple[Texture, TextureUse]
"""A texture, and how a material samples it."""


class Images:
    """Makes each image once, however many materials use it."""

    def __init__(self) -> None:
        self._decoded: dict[Texture, Image.Image] = {}
        self._packed: dict[tuple[Map | None, ...], Image.Image] = {}

    def whole(self, map: Map | None) -> Image.Image | None:
        return self._decode(map[0]) if map else None

    def colour(self, colour: Map | None, opacity: Map | None) -> Image.Image | None:
        """Returns the colour map, with the opacity map multiplied into its alpha."""
        if opacity is None:
            return self.whole(colour)
        if (key := (colour, opacity)) not in self._packed:
            side = max(texture.side for texture, _ in filter(None, key))
            base = self.whole(colour) or Image.new("RGB", (side, side), "white")
            pixels = np.array(base.convert("RGBA").resize((side, side)))
            alpha = self._channel(opacity, 0 if opacity[0].alpha == "none" else 3, side)
            pixels[..., 3] = pixels[..., 3] * (np.asarray(alpha) / 255) + 0.5
            self._packed[key] = Image.fromarray(pixels)
        return self._packed[key]

    def quantities(self, *maps: Map | None) -> Image.Image | None:
        """Packs three maps of one quantity each into red, green and blue."""
        if not any(maps):
            return None
        if maps not in self._packed:
            side = max(texture.side for texture, _ in filter(None, maps))
            channels = [self._channel(map, usual, side) for usual, map in enumerate(maps)]
            self._packed[maps] = Image.merge("RGB", channels)
        return self._packed[maps]

    def _channel(self, map: Map | None, usual: int, side: int) -> Image.Image:
        if map is None:
            return Image.new("L", (side, side), 255)
        texture, use = map
        pixels = self._decode(texture).convert("RGBA")
        channel = pixels.getchannel(usual if use.channel is None else use.channel)
        if use.inverted:
            channel = channel.point(range(255, -1, -1))
        return channel.resize((side, side))

    def _decode(self, texture: Texture) -> Image.Image:
        if texture not in self._decoded:
            size, data = (texture.side, texture.side), texture.mips[0].tobytes()
            if texture.format == "bc7":
                image = Image.frombytes("RGBA", size, data, "bcn", 7)
            else:
                image = Image.frombytes("RGBA", size, data)
            self._decoded[texture] = image.convert("RGB") if texture.alpha == "none" else image
        return self._decoded[texture]
