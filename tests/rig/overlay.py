"""Another OpenXR program: an overlay at placement 6, as StardustXR's Telescope is.

It shows a magenta quad before the eyes, which is green while the right trigger is pulled.
"""

import ctypes
from contextlib import suppress

import xr
from OpenGL import GL

from worldbridge.xr.headset import runtime as runtimes
from worldbridge.xr.headset.swapchain import Swapchain
from worldbridge.xr.render.gl.context import OffscreenContext

PLACEMENT = 6


def bind_trigger(instance, session):
    """Returns a function that reads the right trigger."""
    group = xr.create_action_set(instance, xr.ActionSetCreateInfo("windows", "Windows"))
    description = xr.ActionCreateInfo(
        action_name="select", action_type=xr.ActionType.FLOAT_INPUT, localized_action_name="Select"
    )
    action = xr.create_action(group, description)
    trigger = xr.string_to_path(instance, "/user/hand/right/input/trigger/value")
    profile = xr.string_to_path(instance, "/interaction_profiles/valve/index_controller")
    bindings = [xr.ActionSuggestedBinding(action, trigger)]
    xr.suggest_interaction_profile_bindings(
        instance, xr.InteractionProfileSuggestedBinding(profile, suggested_bindings=bindings)
    )
    xr.attach_session_action_sets(session, xr.SessionActionSetsAttachInfo(action_sets=[group]))

    def read():
        with suppress(xr.SessionNotFocused):
            active = [xr.ActiveActionSet(group)]
            xr.sync_actions(session, xr.ActionsSyncInfo(active_action_sets=active))
        return xr.get_action_state_float(session, xr.ActionStateGetInfo(action)).current_state

    return read


def main():
    context, runtime = OffscreenContext(), runtimes.connect(overlay=True)
    binding = runtimes.graphics_binding(runtime, context)
    overlay = xr.SessionCreateInfoOverlayEXTX(session_layers_placement=PLACEMENT, next=binding)
    session = xr.create_session(
        runtime.instance, xr.SessionCreateInfo(system_id=runtime.system, next=overlay)
    )
    trigger = bind_trigger(runtime.instance, session)
    swapchain = Swapchain(session, GL.GL_SRGB8_ALPHA8, 16, 16)
    quad = xr.CompositionLayerQuad(
        space=xr.create_reference_space(
            session, xr.ReferenceSpaceCreateInfo(xr.ReferenceSpaceType.VIEW)
        ),
        sub_image=swapchain.part(0, 16, 16),
        # Farther than the world's wall, so only the order of the layers can put it in front.
        pose=xr.Posef(position=xr.Vector3f(0, 0, -10)),
        size=xr.Extent2Df(5, 3),
    )
    xr.begin_session(session, xr.SessionBeginInfo(runtimes.STEREO))
    while True:
        with suppress(xr.EventUnavailable):
            xr.poll_event(runtime.instance)
        when = xr.wait_frame(session).predicted_display_time
        xr.begin_frame(session)
        with swapchain.next_framebuffer() as target:
            colour = (0, 1, 0, 1) if trigger() > 0.5 else (1, 0, 1, 1)
            GL.glClearNamedFramebufferfv(target, GL.GL_COLOR, 0, (ctypes.c_float * 4)(*colour))
        layers = [ctypes.pointer(quad)]
        xr.end_frame(session, xr.FrameEndInfo(when, xr.EnvironmentBlendMode.OPAQUE, layers=layers))


if __name__ == "__main__":
    main()
