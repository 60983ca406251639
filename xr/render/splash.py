"""A card with a progress bar, for before the renderer exists. It calls no kernel."""

import math

import numpy as np
from OpenGL import GL
from PIL import Image, ImageDraw, ImageFont

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.xr.render.camera import NEAR
from worldbridge.xr.render.gl.objects import address, create, delete, program
from worldbridge.xr.render.gl.sizes import BySize
from worldbridge.xr.render.gl.target import RenderedFrame, Target

_PIXELS = 1024, 384
_MIP_LEVELS = 4
_WIDTH, _DISTANCE = 1.6, 2.0
_OUT_OF_SIGHT = math.cos(math.radians(50))
CARD, _TRACK, FILL = (22, 27, 39), (48, 56, 72), (63, 162, 218)
_TEXT, _FAINT = (246, 248, 255), (162, 173, 191)
_BACKGROUND = 0.02, 0.025, 0.04, 1.0


class Splash:
    """It needs a current context. `close` leaves that as the renderer expects to find it."""

    def __init__(self) -> None:
        self._program = program("splash.vert", "splash.frag")
        self._no_vertices = create(GL.glCreateVertexArrays)
        self._texture = create(GL.glCreateTextures, GL.GL_TEXTURE_2D)
        GL.glTextureStorage2D(self._texture, _MIP_LEVELS, GL.GL_RGBA8, *_PIXELS)
        GL.glTextureParameteri(self._texture, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
        self._targets = BySize(Target)
        self._pose: Pose | None = None
        self._painted: tuple[str, str, int] | None = None

    def draw(self, view: View, step: str, remark: str, percent: int) -> RenderedFrame:
        if (step, remark, percent) != self._painted:
            self._painted = step, remark, percent
            self._upload(_painting(step, remark, percent))
        picture, pose = self._picture(view), self._place(view)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, picture.target.drawn)
        GL.glClearColor(*((0.0,) * 4 if view.clear_background else _BACKGROUND))
        GL.glClearDepth(0.0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
        GL.glDepthFunc(GL.GL_GEQUAL)
        GL.glEnable(GL.GL_DEPTH_TEST)  # the runtime may reproject by depth
        GL.glUseProgram(self._program)
        GL.glBindVertexArray(self._no_vertices)
        GL.glBindTextureUnit(0, self._texture)
        for number, eye in enumerate(view.eyes):
            GL.glViewport(number * view.width, 0, view.width, view.height)
            GL.glUniform4fv(0, 4, np.array(_corners(pose, eye), np.float32))
            GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glDisable(GL.GL_DEPTH_TEST)
        picture.resolve()
        return picture

    def close(self) -> None:
        GL.glUseProgram(0)
        GL.glDeleteProgram(self._program)
        delete(GL.glDeleteVertexArrays, self._no_vertices)
        delete(GL.glDeleteTextures, self._texture)
        self._targets.clear()

    def _upload(self, painting: Image.Image) -> None:
        pixels = np.array(painting)
        GL.glTextureSubImage2D(
            self._texture, 0, 0, 0, *_PIXELS, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, address(pixels)
        )
        GL.glGenerateTextureMipmap(self._texture)

    def _picture(self, view: View) -> RenderedFrame:
        target = self._targets.get(len(view.eyes) * view.width, view.height, 1)
        return RenderedFrame(target, len(view.eyes), view.width, view.height)

    def _place(self, view: View) -> Pose:
        """The card stands still in the room, and moves ahead of whoever looks away from it."""
        first, last = view.eyes[0].pose, view.eyes[-1].pose
        head = maths.mix(first.position, last.position, 0.5)
        ahead = maths.rotate(first.rotation, maths.FORWARD)
        towards = self._pose and maths.unit(maths.subtract(self._pose.position, head))
        if not (self._pose and towards and maths.dot(towards, ahead) > _OUT_OF_SIGHT):
            self._pose = Pose(maths.add(head, ahead, _DISTANCE), maths.looking(ahead))
        return self._pose


def _corners(card: Pose, eye: Eye) -> list[tuple[float, float, float, float]]:
    """Returns the card's corners in clip space, from the top left."""
    left, right, up, down = map(math.tan, eye.fov)
    back, corners = maths.inverse(eye.pose.rotation), []
    for across, upward in ((-1, 1), (1, 1), (-1, -1), (1, -1)):
        offset = across * _WIDTH / 2, upward * _WIDTH / 2 * _PIXELS[1] / _PIXELS[0], 0.0
        point = maths.add(card.position, maths.rotate(card.rotation, offset))
        x, y, z = maths.rotate(back, maths.subtract(point, eye.pose.position))
        x = (2 * x + z * (right + left)) / (right - left)
        y = (2 * y + z * (up + down)) / (up - down)
        corners.append((x, y, NEAR, -z))
    return corners


def _painting(step: str, remark: str, percent: int) -> Image.Image:
    image = Image.new("RGBA", _PIXELS, CARD)
    pen, middle = ImageDraw.Draw(image), _PIXELS[0] / 2
    for text, y, size, colour in (
        ("Worldbridge", 80, 72, _TEXT),
        (step, 180, 46, _TEXT),
        (remark, 320, 38, _FAINT),
    ):
        pen.text((middle, y), text, colour, ImageFont.load_default(size), anchor="mm")
    left, right = 80, _PIXELS[0] - 80
    pen.rectangle((left, 234, right, 266), _TRACK)
    pen.rectangle((left, 234, left + (right - left) * percent // 100, 266), FILL)
    return image
