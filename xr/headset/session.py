"""One OpenXR session. Any call may raise, if the runtime has gone."""

import ctypes
import logging
import math
from contextlib import suppress
from typing import Any

import xr
from OpenGL import GL

from worldbridge.scene_sync.exchange import Eye, Input, Presentation, View
from worldbridge.xr.context import Context, DisplayError
from worldbridge.xr.display import Frame
from worldbridge.xr.headset import runtime as runtimes
from worldbridge.xr.headset.controllers import Controllers
from worldbridge.xr.headset.hands import Hands
from worldbridge.xr.headset.runtime import STEREO, Runtime
from worldbridge.xr.headset.spaces import located, pose_of, stage_space
from worldbridge.xr.headset.swapchain import Swapchain
from worldbridge.xr.render.camera import NEAR
from worldbridge.xr.render.target import Picture
from worldbridge.xr.settings import DisplaySettings

log = logging.getLogger(__name__)

State, Blend = xr.SessionState, xr.EnvironmentBlendMode
_COLOUR_LAYOUTS = GL.GL_SRGB8_ALPHA8, GL.GL_RGBA16F, GL.GL_RGBA16, GL.GL_RGB10_A2, GL.GL_RGBA8
_OVERLAY_PLACEMENT = 5


class Session:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.state = State.IDLE
        self.running = False
        self._swapchains: list[Swapchain] = []
        self._when = 0
        self._input = Input(in_headset=True)

    def open(
        self, context: Context, settings: DisplaySettings, scale: float, *, see_through: bool
    ) -> None:
        instance, system, extensions = (
            self.runtime.instance,
            self.runtime.system,
            self.runtime.extensions,
        )
        chain = binding = runtimes.graphics_binding(self.runtime, context)
        if overlay := runtimes.OVERLAY in extensions:
            chain = xr.SessionCreateInfoOverlayEXTX(
                session_layers_placement=_OVERLAY_PLACEMENT, next=binding
            )
        self._handle = xr.create_session(
            instance, xr.SessionCreateInfo(system_id=system, next=chain)
        )
        self._stage = stage_space(self._handle)
        self._head = xr.create_reference_space(
            self._handle, xr.ReferenceSpaceCreateInfo(xr.ReferenceSpaceType.VIEW)
        )
        self.controllers = Controllers(instance, self._handle)
        self._hands = None
        if runtimes.HANDS in extensions:
            with suppress(xr.FeatureUnsupportedError):
                self._hands = Hands(instance, self._handle)
        self._blend = self._choose_blend(wants_room=see_through or overlay, tell=see_through)
        self._clear = overlay or self._blend != Blend.OPAQUE
        self._make_swapchains(scale, depth=settings.depth_layer and runtimes.DEPTH in extensions)

    def poll(self) -> None:
        while True:
            try:
                event = xr.poll_event(self.runtime.instance)
            except xr.EventUnavailable:
                return
            if event.type == xr.StructureType.EVENT_DATA_INSTANCE_LOSS_PENDING:
                self.state = State.LOSS_PENDING
            elif event.type == xr.StructureType.EVENT_DATA_SESSION_STATE_CHANGED:
                self.state = State(xr.EventDataSessionStateChanged.from_buffer(event).state)
                if self.state == State.READY:
                    xr.begin_session(self._handle, xr.SessionBeginInfo(STEREO))
                    self.running, self._when = True, 0
                elif self.state == State.STOPPING:
                    xr.end_session(self._handle)
                    self.running = False

    def begin(self) -> Frame:
        timing = xr.wait_frame(self._handle)
        with suppress(xr.FrameDiscarded):  # the frame has begun all the same
            xr.begin_frame(self._handle)
        before, self._when = self._when, timing.predicted_display_time
        self._wanted = bool(timing.should_render)
        period = timing.predicted_display_period / 1e9
        self._input = self._read_input()
        return Frame((self._when - before) / 1e9 if before else period, self._input, period)

    def view(self) -> View | None:
        if not self._wanted:
            return None
        state, self._views = xr.locate_views(
            self._handle, xr.ViewLocateInfo(STEREO, self._when, self._stage)
        )
        if not state.view_state_flags & xr.ViewStateFlags.ORIENTATION_VALID_BIT:
            return None
        eyes = tuple(
            Eye(
                pose_of(v.pose),
                (v.fov.angle_left, v.fov.angle_right, v.fov.angle_up, v.fov.angle_down),
            )
            for v in self._views
        )
        return View(eyes, *self._size, self._clear)

    def end(self, picture: Picture | None, shown: Presentation) -> None:
        # The structures point at one another without keeping each other alive.
        layer, _kept = self._layer(picture) if picture else (None, None)
        layers = [ctypes.pointer(layer)] if layer else []
        xr.end_frame(self._handle, xr.FrameEndInfo(self._when, self._blend, layers=layers))
        for haptic in shown.haptics:
            self.controllers.vibrate(haptic)

    def close(self) -> None:
        for swapchain in self._swapchains:
            swapchain.close()
        self.runtime.close()

    def _read_input(self) -> Input:
        head = located(xr.locate_space(self._head, self._stage, self._when)) or self._input.head
        if self.state != State.FOCUSED:
            return Input(head, in_headset=True)
        left, right, menu = self.controllers.read(self._stage, self._when)
        if self._hands and left is None:
            left, menu = self._hands.read(0, head, self._stage, self._when)
        if self._hands and right is None:
            right, _ = self._hands.read(1, head, self._stage, self._when)
        return Input(head, in_headset=True, left=left, right=right, menu=menu)

    def _layer(self, picture: Picture) -> tuple[Any, object]:
        colour, *depth = self._swapchains
        with colour.next_framebuffer() as target:
            # Our bytes are sRGB already. Any other format is taken as linear, so decode for it.
            if linear := colour.layout != GL.GL_SRGB8_ALPHA8:
                GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
            picture.copy_to(target)
            if linear:
                GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)
        size = picture.eye_width, picture.height
        depths = [None] * len(self._views)
        for swapchain in depth:
            with swapchain.next_framebuffer() as target:
                picture.copy_depth_to(target)
            # Depth is reversed: its least value is infinitely far.
            depths = [
                xr.CompositionLayerDepthInfoKHR(
                    swapchain.part(eye, *size), 0.0, 1.0, math.inf, NEAR
                )
                for eye in range(len(self._views))
            ]
        views = [
            xr.CompositionLayerProjectionView(
                view.pose, view.fov, colour.part(eye, *size), next=depths[eye]
            )
            for eye, view in enumerate(self._views)
        ]
        flags = xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT if self._clear else 0
        return xr.CompositionLayerProjection(flags, self._stage, views=views), (views, depths)

    def _choose_blend(self, *, wants_room: bool, tell: bool) -> Any:
        listed = xr.enumerate_environment_blend_modes(
            self.runtime.instance, self.runtime.system, STEREO
        )
        offered = [Blend(mode) for mode in listed]
        wanted = (Blend.ALPHA_BLEND, Blend.ADDITIVE) if wants_room else (Blend.OPAQUE,)
        chosen = next((mode for mode in wanted if mode in offered), offered[0])
        if tell and chosen == Blend.OPAQUE:
            log.warning("%s offers no passthrough, so your room will not show", self.runtime.name)
        return chosen

    def _make_swapchains(self, scale: float, *, depth: bool) -> None:
        views = xr.enumerate_view_configuration_views(
            self.runtime.instance, self.runtime.system, STEREO
        )
        limits = xr.get_system_properties(
            self.runtime.instance, self.runtime.system
        ).graphics_properties
        width = max(view.recommended_image_rect_width for view in views)
        height = max(view.recommended_image_rect_height for view in views)
        scale = min(
            scale,
            limits.max_swapchain_image_width / 2 / width,
            limits.max_swapchain_image_height / height,
        )
        self._size = int(width * scale), int(height * scale)
        offered = list(xr.enumerate_swapchain_formats(self._handle))
        layouts = [layout for layout in _COLOUR_LAYOUTS if layout in offered][:1]
        if not layouts:
            raise DisplayError(f"{self.runtime.name} offers no colour format that we can draw to")
        if depth and GL.GL_DEPTH_COMPONENT32F in offered:
            layouts.append(GL.GL_DEPTH_COMPONENT32F)
        for layout in layouts:
            self._swapchains.append(
                Swapchain(self._handle, layout, 2 * self._size[0], self._size[1])
            )
