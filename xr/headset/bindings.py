"""Which control does what, on each kind of controller. A pair is left and right."""

from worldbridge.base.input import HandKind

KINDS: dict[str, HandKind] = {
    "valve/index_controller": "index",
    "oculus/touch_controller": "touch",
    "htc/vive_controller": "vive",
    "khr/simple_controller": "simple",
}
_COMMON = {"aim": "input/aim/pose", "grip": "input/grip/pose", "haptic": "output/haptic"}

PROFILES: dict[str, dict[str, str | tuple[str, str]]] = {
    "valve/index_controller": {
        **_COMMON,
        "trigger": "input/trigger/value",
        "squeeze": "input/squeeze/value",
        "stick": "input/thumbstick",
        "stick_click": "input/thumbstick/click",
        "primary": "input/a/click",
        "secondary": ("", "input/b/click"),
        "menu": ("input/b/click", ""),
    },
    "oculus/touch_controller": {
        **_COMMON,
        "trigger": "input/trigger/value",
        "squeeze": "input/squeeze/value",
        "stick": "input/thumbstick",
        "stick_click": "input/thumbstick/click",
        "primary": ("input/x/click", "input/a/click"),
        "secondary": ("input/y/click", "input/b/click"),
        "menu": ("input/menu/click", ""),
    },
    "htc/vive_controller": {
        **_COMMON,
        "trigger": "input/trigger/value",
        "squeeze": "input/squeeze/click",
        "stick": "input/trackpad",
        "stick_click": "input/trackpad/click",
        "secondary": ("", "input/menu/click"),
        "menu": ("input/menu/click", ""),
    },
    "khr/simple_controller": {
        **_COMMON,
        "trigger": "input/select/click",
        "primary": ("", "input/menu/click"),
        "menu": ("input/menu/click", ""),
    },
}
