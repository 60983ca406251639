"""One OpenXR session. Any call may raise, if the runtime has gone."""

import ctypes
import logging
import math
from contextlib import suppress
from typing import Any

import xr
from msgspec import structs
from OpenGL import GL
from OpenGL.error import GLError

from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.display import FrameRequest
from worldbridge.xr.headset import runtime as runtimes
from worldbridge.xr.headset.controllers import Controllers
from worldbridge.xr.headset.hands import Hands, TrackedHand
from worldbridge.xr.headset.runtime import STEREO, Runtime, error_name
from worldbridge.xr.headset.spaces import head_pose, pose_of, stage_space
from worldbridge.xr.headset.swapchain import Swapchain
from worldbridge.xr.render.camera import NEAR
from worldbridge.xr.render.gl.context import DisplayError, GlContext
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.settings import DisplaySettings

log = logging.getLogger(__name__)

State, Blend = xr.SessionState, xr.EnvironmentBlendMode
_COLOUR_FORMATS = GL.GL_SRGB8_ALPHA8, GL.GL_RGBA16F, GL.GL_RGBA16, GL.GL_RGB10_A2, GL.GL_RGBA8
_OVERLAY_PLACEMENT = 5
"""Below StardustXR's Telescope, at 6. Without `--overlay` we are below every overlay."""
_LAYER_REFUSALS = xr.LayerInvalidError, xr.ValidationFailureError, xr.SwapchainRectInvalidError


class HeadsetSession:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.state = State.IDLE
        self.running = False
        self._swapchains: list[Swapchain] = []
        self._when = 0
        self._recentre_at: int | None = None
        self._input = Input(in_headset=True)

    def open(
        self, context: GlContext, settings: DisplaySettings, scale: float, *, see_through: bool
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
        while self.state not in (State.LOSS_PENDING, State.EXITING):
            try:
                event = xr.poll_event(self.runtime.instance)
            except xr.EventUnavailable:
                return
            if event.type == xr.StructureType.EVENT_DATA_INSTANCE_LOSS_PENDING:
                self.state = State.LOSS_PENDING
            elif event.type == xr.StructureType.EVENT_DATA_REFERENCE_SPACE_CHANGE_PENDING:
                # A headset's own recentre may move only the local spaces, and not our stage.
                change = xr.EventDataReferenceSpaceChangePending.from_buffer(event)
                self._recentre_at = change.change_time
            elif event.type == xr.StructureType.EVENT_DATA_INTERACTION_PROFILE_CHANGED:
                self.controllers.identify()
            elif event.type == xr.StructureType.EVENT_DATA_SESSION_STATE_CHANGED:
                self.state = State(xr.EventDataSessionStateChanged.from_buffer(event).state)
                if self.state == State.READY:
                    xr.begin_session(self._handle, xr.SessionBeginInfo(STEREO))
                    self.running, self._when = True, 0
                elif self.state == State.STOPPING:
                    xr.end_session(self._handle)
                    self.running = False

    def begin(self) -> FrameRequest:
        timing = xr.wait_frame(self._handle)
        with suppress(xr.FrameDiscarded):  # the frame has begun all the same
            xr.begin_frame(self._handle)
        before, self._when = self._when, timing.predicted_display_time
        self._wanted = bool(timing.should_render)
        period = timing.predicted_display_period / 1e9
        self._input = self._read_input()
        seconds = (self._when - before) / 1e9 if before else period
        watched = self.state in (State.VISIBLE, State.FOCUSED)
        return FrameRequest(seconds, self._input, period, watched)

    def view(self) -> View | None:
        if not self._wanted:
            return None
        state, self._views = xr.locate_views(
            self._handle, xr.ViewLocateInfo(STEREO, self._when, self._stage)
        )
        if not state.view_state_flags & xr.ViewStateFlags.ORIENTATION_VALID_BIT:
            return None
        if not state.view_state_flags & xr.ViewStateFlags.POSITION_VALID_BIT:
            self._place_views_at_head()
        eyes = tuple(
            Eye(
                pose_of(v.pose),
                (v.fov.angle_left, v.fov.angle_right, v.fov.angle_up, v.fov.angle_down),
            )
            for v in self._views
        )
        return View(eyes, *self._size, self._clear)

    def end(self, picture: RenderedFrame | None, state: FrameState) -> None:
        # The structures point at one another without keeping each other alive.
        layer, _kept = self._layer(picture) if picture else (None, None)
        layers = [ctypes.pointer(layer)] if layer else []
        try:
            xr.end_frame(self._handle, xr.FrameEndInfo(self._when, self._blend, layers=layers))
        except (xr.PoseInvalidError, xr.TimeInvalidError) as error:  # the next frame has new ones
            log.warning("%s refused a frame with %s", self.runtime.name, error_name(error))
        except _LAYER_REFUSALS as error:
            if not layer or len(self._swapchains) < 2:
                raise
            self._swapchains.pop().close()
            self._warn_of_no_depth(error)
        for haptic in state.haptics:
            self.controllers.vibrate(haptic)

    def close(self) -> None:
        for swapchain in self._swapchains:
            swapchain.close()
        self.runtime.close()

    def _read_input(self) -> Input:
        head = head_pose(xr.locate_space(self._head, self._stage, self._when), self._input.head)
        if recentre := self._recentre_at is not None and self._when >= self._recentre_at:
            self._recentre_at = None
        if self.state != State.FOCUSED:
            return Input(head, in_headset=True, recentre=recentre)
        left, right, menu = self.controllers.read(self._stage, self._when)
        # WiVRn passes bare hands off as simple controllers that have no menu button.
        if (left is None or menu is None) and (tracked := self._track(0, head)):
            left, menu = tracked.joined_with(left), tracked.faces_user and tracked.pinched
            if tracked.faces_user:  # that pinch is for the menu, and must not click
                left = structs.replace(left, trigger=0.0)
        if (right is None or not right.has_stick) and (tracked := self._track(1, head)):
            right = tracked.joined_with(right)
        return Input(
            head, in_headset=True, left=left, right=right, menu=bool(menu), recentre=recentre
        )

    def _track(self, side: int, head: Pose) -> TrackedHand | None:
        return self._hands.read(side, head, self._stage, self._when) if self._hands else None

    def _place_views_at_head(self) -> None:
        """While only the orientation is tracked, the eyes stay where the head last was."""
        head = self._input.head
        _, on_head = xr.locate_views(
            self._handle, xr.ViewLocateInfo(STEREO, self._when, self._head)
        )
        for view, eye in zip(self._views, on_head, strict=True):
            offset = maths.rotate(head.rotation, pose_of(eye.pose).position)
            view.pose.position = xr.Vector3f(*maths.add(head.position, offset))

    def _warn_of_no_depth(self, error: Exception) -> None:
        log.warning("%s takes no depth (%s), so it gets none", self.runtime.name, error_name(error))

    def _layer(self, picture: RenderedFrame) -> tuple[Any, object]:
        colour, *depth = self._swapchains
        with colour.next_framebuffer() as target:
            # Our bytes are sRGB already. Any other format is taken as linear, so decode for it.
            if linear := colour.gl_format != GL.GL_SRGB8_ALPHA8:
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
            *(view.max_image_rect_width / width for view in views),
            *(view.max_image_rect_height / height for view in views),
        )
        self._size = int(width * scale), int(height * scale)
        offered = list(xr.enumerate_swapchain_formats(self._handle))
        gl_format = next((gl_format for gl_format in _COLOUR_FORMATS if gl_format in offered), None)
        if gl_format is None:
            raise DisplayError(f"{self.runtime.name} offers no colour format that we can draw to")
        size = 2 * self._size[0], self._size[1]
        self._swapchains.append(Swapchain(self._handle, gl_format, *size))
        if depth and GL.GL_DEPTH_COMPONENT32F in offered:
            try:
                self._swapchains.append(Swapchain(self._handle, GL.GL_DEPTH_COMPONENT32F, *size))
            except (xr.XrException, GLError) as error:
                self._warn_of_no_depth(error)
