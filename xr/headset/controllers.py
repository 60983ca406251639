"""The two controllers: their poses, buttons and haptics."""

import ctypes
from contextlib import suppress
from typing import Any

import xr

from worldbridge.base.input import Hand, HandKind, Haptic
from worldbridge.base.vectors import ZERO
from worldbridge.xr.headset.bindings import KINDS, PROFILES
from worldbridge.xr.headset.spaces import located

SIDES = ("left", "right")
_KINDS = {
    "aim": xr.ActionType.POSE_INPUT,
    "grip": xr.ActionType.POSE_INPUT,
    "haptic": xr.ActionType.VIBRATION_OUTPUT,
    "trigger": xr.ActionType.FLOAT_INPUT,
    "squeeze": xr.ActionType.FLOAT_INPUT,
    "stick": xr.ActionType.VECTOR2F_INPUT,
    **dict.fromkeys(("stick_click", "primary", "secondary", "menu"), xr.ActionType.BOOLEAN_INPUT),
}


class Controllers:
    def __init__(self, instance: Any, session: Any) -> None:
        self._instance, self._session = instance, session
        self._paths = [xr.string_to_path(instance, f"/user/hand/{side}") for side in SIDES]
        group = xr.create_action_set(instance, xr.ActionSetCreateInfo("visitor", "Visitor"))
        self._actions = {name: self._action(group, name) for name in _KINDS}
        self.profiles = [profile for profile in PROFILES if self._suggest(profile)]
        """Those whose bindings the runtime took."""
        xr.attach_session_action_sets(session, xr.SessionActionSetsAttachInfo(action_sets=[group]))
        self._sync = xr.ActionsSyncInfo(active_action_sets=[xr.ActiveActionSet(group)])
        self._aims, self._grips = self._spaces("aim"), self._spaces("grip")
        self._queries = [
            {name: xr.ActionStateGetInfo(action, path) for name, action in self._actions.items()}
            for path in self._paths
        ]
        self._velocity = xr.SpaceVelocity()
        self._location = xr.SpaceLocation(next=self._velocity)
        self._hand_kinds: list[HandKind | None] = [None, None]

    def identify(self) -> None:
        """Asks which controllers the runtime has bound. Call it when that changes."""
        kinds = {
            xr.string_to_path(self._instance, f"/interaction_profiles/{profile}").value: kind
            for profile, kind in KINDS.items()
        }
        states = (xr.get_current_interaction_profile(self._session, path) for path in self._paths)
        self._hand_kinds = [kinds.get(state.interaction_profile) for state in states]

    def read(self, stage: Any, when: int) -> tuple[Hand | None, Hand | None, bool | None]:
        """Both hands, and whether the menu button is down: None if there is no such button."""
        try:
            xr.sync_actions(self._session, self._sync)
        except xr.SessionNotFocused:
            return None, None, False
        menu = xr.get_action_state_boolean(self._session, self._queries[0]["menu"])
        down = bool(menu.current_state) if menu.is_active else None
        return self._hand(0, stage, when), self._hand(1, stage, when), down

    def vibrate(self, haptic: Haptic) -> None:
        target = xr.HapticActionInfo(self._actions["haptic"], self._paths[SIDES.index(haptic.side)])
        pulse = xr.HapticVibration(
            round(haptic.seconds * 1e9), 0.0, min(max(haptic.amplitude, 0), 1)
        )
        with suppress(xr.SessionNotFocused):
            header = ctypes.cast(ctypes.pointer(pulse), ctypes.POINTER(xr.HapticBaseHeader))
            xr.apply_haptic_feedback(self._session, target, header.contents)

    def _hand(self, side: int, stage: Any, when: int) -> Hand | None:
        session, queries = self._session, self._queries[side]
        # pyopenxr's own locate_space has no way to ask for the velocity.
        result = xr.raw_functions.xrLocateSpace(
            self._aims[side], stage, when, ctypes.byref(self._location)
        )
        if result < 0 or (aim := located(self._location)) is None:
            return None
        speed = self._velocity.linear_velocity
        known = self._velocity.velocity_flags & xr.SpaceVelocityFlags.LINEAR_VALID_BIT
        stick = xr.get_action_state_vector2f(session, queries["stick"])
        trigger, squeeze = (
            xr.get_action_state_float(session, queries[n]).current_state
            for n in ("trigger", "squeeze")
        )
        primary, secondary, stick_click = (
            bool(xr.get_action_state_boolean(session, queries[name]).current_state)
            for name in ("primary", "secondary", "stick_click")
        )
        return Hand(
            aim,
            (speed.x, speed.y, speed.z) if known else ZERO,
            trigger,
            squeeze,
            (stick.current_state.x, stick.current_state.y),
            primary,
            secondary,
            stick_click,
            has_stick=bool(stick.is_active),
            grip=located(xr.locate_space(self._grips[side], stage, when)),
            kind=self._hand_kinds[side],
        )

    def _spaces(self, action: str) -> list[Any]:
        places = (xr.ActionSpaceCreateInfo(self._actions[action], path) for path in self._paths)
        return [xr.create_action_space(self._session, place) for place in places]

    def _action(self, group: Any, name: str) -> Any:
        description = xr.ActionCreateInfo(
            action_name=name,
            action_type=_KINDS[name],
            subaction_paths=self._paths,
            localized_action_name=name.replace("_", " ").capitalize(),
        )
        return xr.create_action(group, description)

    def _suggest(self, profile: str) -> bool:
        bindings = [
            xr.ActionSuggestedBinding(
                self._actions[name], xr.string_to_path(self._instance, f"/user/hand/{side}/{path}")
            )
            for name, paths in PROFILES[profile].items()
            for side, path in zip(
                SIDES, (paths, paths) if isinstance(paths, str) else paths, strict=True
            )
            if path
        ]
        path = xr.string_to_path(self._instance, f"/interaction_profiles/{profile}")
        try:
            suggestion = xr.InteractionProfileSuggestedBinding(path, suggested_bindings=bindings)
            xr.suggest_interaction_profile_bindings(self._instance, suggestion)
        except xr.PathUnsupportedError:
            return False
        return True
