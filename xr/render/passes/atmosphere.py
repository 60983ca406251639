"""The sky, the light that it gives, and fog."""

import math
from typing import Any

from msgspec.structs import replace
from OpenGL import GL

from worldbridge.base import maths
from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3
from worldbridge.scene_sync.components.environment import Environment, Sky
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE, TONE_MAPS, Unit
from worldbridge.xr.render.resources.texture_slots import TextureSlots

_CUBE_SIDE, _ROUGHNESS_LEVELS = 128, 5
_NOON_TILT = math.radians(35)
_STAND_IN_LIGHT = 0.4
_HOURS_BETWEEN_BAKES = 0.05


class Atmosphere:
    def __init__(self, scene: Scene, gpu_assets: GpuAssets, bake: int) -> None:
        self._scene, self._bake = scene, bake
        self._textures = TextureSlots(scene, gpu_assets)
        self._sharp = _cube(_CUBE_SIDE.bit_length())
        self._blurred = _cube(_ROUGHNESS_LEVELS)
        self._written: Environment | None = None
        self._baked: object = None
        self._wanted: object = None
        self.plain = True
        """Whether the sky is one colour, so that clearing draws it."""
        self.colour: Vec3 = ZERO

    def bind(self) -> None:
        GL.glBindTextureUnit(Unit.SKY_CUBE, self._sharp)
        GL.glBindTextureUnit(Unit.ENVIRONMENT, self._blurred)

    def update(self, frame: Any, camera: Camera, time: float) -> Light | None:
        """Writes the sky's uniforms. Returns the sun or moon of a sky that has an hour."""
        environment = self._scene.environment
        sky, ambient, fog = environment.sky, environment.ambient, environment.fog
        if environment is not self._written:
            self._write(frame, environment)
        frame["fog_shape"][0] = camera.centre[1] - fog.base_height
        handles = self._textures.handle(sky.texture), self._textures.handle(ambient.texture)
        frame["sky_texture"], frame["ambient_texture"] = handles
        self.plain = handles[0] == NONE and _clearing_suffices(environment)
        # The colour only tints a picture, and is usually white. Until that loads, dim it.
        self.colour = (
            maths.scaled(sky.colour, 0.05) if sky.texture and handles[0] == NONE else sky.colour
        )
        frame["sky"][:3] = self.colour
        # Until the picture that lights the world arrives, a plain grey does.
        unlit = (ambient.texture or sky.texture) and handles[ambient.texture is not None] == NONE
        frame["ambient"][:3] = maths.add(
            ambient.colour, ambient.tint, _STAND_IN_LIGHT * ambient.from_sky if unlit else 0
        )
        hour = 0.0
        if sky.hour is not None:
            hour = sky.hour + (24 * time / sky.day_length if sky.day_length > 0 else 0.0)
            frame["sky_sun"][:3] = towards_sun(hour)
        if handles[1] != NONE:
            self._wanted = ambient.texture, handles[1]
        elif ambient.from_sky > 0:  # the light is baked unturned, so a turning sky costs nothing
            unturned = replace(sky, rotation=IDENTITY)
            self._wanted = unturned, handles[0], round(hour / _HOURS_BETWEEN_BAKES)
        return None if sky.hour is None else _daylight(sky, towards_sun(hour))

    def bake(self) -> None:
        """Blurs the sky for each roughness, if it has changed. The last level is for matte."""
        if self._wanted == self._baked:
            return
        self._baked = self._wanted
        GL.glUseProgram(self._bake)
        for level in range(-1, _ROUGHNESS_LEVELS):
            cube, mip = (self._sharp, 0) if level < 0 else (self._blurred, level)
            GL.glBindImageTexture(0, cube, mip, True, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA16F)
            GL.glUniform1i(0, level)
            GL.glDispatchCompute((_CUBE_SIDE >> mip) // 8, (_CUBE_SIDE >> mip) // 8, 6)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
            if level < 0:
                GL.glGenerateTextureMipmap(self._sharp)

    def close(self) -> None:
        self._textures.close()
        delete(GL.glDeleteTextures, self._sharp, self._blurred)

    def _write(self, frame: Any, environment: Environment) -> None:
        sky, ambient, fog = environment.sky, environment.ambient, environment.fog
        self._written = environment
        self._textures.need([sky.texture, ambient.texture])
        frame["sky_light"] = *maths.scaled(ambient.tint, ambient.from_sky), 0
        frame["ambient"][3] = ambient.from_sky
        frame["fog"] = *fog.colour, fog.density
        frame["fog_shape"][1:3] = fog.height_falloff, fog.sky_blend
        sharpness = math.log(0.5) / math.log(min(max(math.cos(fog.glare_angle), 1e-3), 0.99999))
        frame["glare"] = (*fog.glare_colour, sharpness) if fog.glare_colour else 0
        frame["sky"][3], frame["live_sky"] = sky.clouds, sky.hour is not None
        frame["sky_turn"][:, :3] = _axes(sky.rotation)
        lit_from = ambient.rotation if ambient.texture else sky.rotation
        frame["ambient_turn"][:, :3] = _axes(lit_from)
        frame["exposure"] = environment.exposure
        frame["tone_map"] = TONE_MAPS.index(environment.tone_map)


def _axes(rotation: Quat) -> list[Vec3]:
    """The turned axes. As a matrix's rows, they undo the rotation."""
    return [maths.rotate(rotation, axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]


def _clearing_suffices(environment: Environment) -> bool:
    """Whether a sky with no picture shows as its colour, unchanged, all over."""
    fog, curve = environment.fog, environment.tone_map
    graded = curve in ("gamma", "reinhard", "filmic") or (
        curve == "linear" and environment.exposure != 1
    )
    hazy = fog.density and fog.sky_blend
    return environment.sky.hour is None and not (hazy or graded or environment.bloom.intensity)


def towards_sun(hour: float) -> Vec3:
    angle = (hour - 6) / 12 * math.pi
    return (
        math.cos(angle),
        math.sin(angle) * math.cos(_NOON_TILT),
        math.sin(angle) * math.sin(_NOON_TILT),
    )


def _daylight(sky: Sky, sun: Vec3) -> Light:
    height = abs(sun[1])
    risen = min(height / 0.12, 1.0) * (1 - 0.6 * sky.clouds**2)
    if sun[1] < 0:
        return Light("directional", (0.55, 0.68, 1.0), 0.35 * risen, sun, shadows=True)
    colour = maths.mix((1.0, 0.45, 0.18), (1.0, 0.96, 0.9), min(height / 0.5, 1.0))
    return Light("directional", colour, 3.0 * risen, maths.scaled(sun, -1), shadows=True)


def _cube(levels: int) -> int:
    name = create(GL.glCreateTextures, GL.GL_TEXTURE_CUBE_MAP)
    GL.glTextureStorage2D(name, levels, GL.GL_RGBA16F, _CUBE_SIDE, _CUBE_SIDE)
    GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
    return name
