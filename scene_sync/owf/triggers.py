"""The format's triggers: one event and one action each."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import json

from worldbridge.base.maths import from_euler_degrees, scaled
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components import triggers
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.owf.values import (
    Amount,
    FormatError,
    Number,
    Schema,
    Vector,
    Warn,
    parse_json,
    read,
)

_EVENTS = {
    "start": (),
    "click": ("max_distance", "prompt"),
    "proximity": ("radius",),
    "area_enter": ("volume",),
    "area_exit": ("volume",),
    "collision": ("radius",),
    "timer": ("interval",),
}
_ACTIONS = {
    "show_text": ("text", "seconds"),
    "show": (),
    "hide": (),
    "toggle": (),
    "remove": (),
    "animate": ("property", "to", "duration"),
    "teleport": ("destination",),
    "host": ("name", "args"),
}
_VOLUMES = {"box": ("half_extents",), "sphere": ("radius",)}
"""Each kind, and the keys that it takes."""
_HOST_ACTIONS = {
    "act",
    "give_item",
    "add_score",
    "set_state",
    "fracture",
    "decal",
    "play_sound",
    "start_tour",
}
"""Authors take these for actions of their own."""
_ANIMATIONS = "a property of position, rotation or scale, and three numbers to go to"
_PROXIMITY_COOLDOWN = 1.0
MOST_ACTS = 8
"""How many `act` actions may lie inside one another."""


class _Volume(Schema, frozen=True, gc=False):
    shape: Literal["box", "sphere"]
    half_extents: Vector = (0.5, 0.5, 0.5)
    radius: Amount = 3.0


class _Event(Schema, frozen=True, gc=False):
    event: str
    max_distance: Amount = 5.0
    prompt: str | None = None
    radius: Amount | None = None
    volume: _Volume | None = None
    interval: Number = 0.0


class _Action(Schema, frozen=True, gc=False):
    action: str
    text: str = ""
    seconds: Amount = 4.0
    property: str = "position"
    to: Number | tuple[Number, ...] = ()
    duration: Number = 1.0
    destination: Vector | None = None
    name: str = ""
    args: Any = None


class _Act(Schema, frozen=True, gc=False):
    entity: str
    action: dict[str, Any]


class _Trigger(Schema, frozen=True, gc=False):
    on: _Event
    action: _Action
    once: bool = False
    cooldown: Amount | None = None
    requires_item: str | None = None


def is_known(value: Any) -> bool:
    """False for a trigger whose event or action is newer than we are. Those are ignored."""
    match value:
        case {"on": {"event": event}, "action": {"action": action}}:
            return str(event) in _EVENTS and str(action) in _ACTIONS
    return True


def warn_of_unknowns(values: list[Any], warn: Warn) -> None:
    """Names what is ignored in each trigger, since it will not do what its author meant."""

    def check(value: Any, keys: Collection[str], where: str) -> None:
        for key, item in value.items():
            if key not in keys and item is not None and not key.startswith("ext-"):
                warn(f"{where} has no key {key}, so that is ignored")

    def check_action(action: Any, where: str) -> None:
        for _ in range(MOST_ACTS + 1):
            if (name := str(action.get("action"))) in _ACTIONS:
                check(action, ("action", *_ACTIONS[name]), f"{where}: the action {name}")
            match action:
                case {"action": "animate"} if _animates_nothing(action):
                    warn(f"{where}: the action animate needs {_ANIMATIONS}, so it does nothing")
                    return
                case {"action": "host", "name": "act", "args": {"action": dict() as inner} as args}:
                    check(args, _Act.__struct_fields__, f"{where}: the action act")
                    action = inner
                case _:
                    return

    for index, value in enumerate(values):
        where = f"triggers[{index}]"
        match value:
            case {"on": {"event": event}} if str(event) not in _EVENTS:
                warn(f"{where} is ignored: there is no event {event}")
            case {"action": {"action": name}} if str(name) not in _ACTIONS:
                warn(f"{where} is ignored: {_no_such_action(str(name))}")
            case {"on": {"event": event} as on, "action": {"action": _} as action}:
                check(value, _Trigger.__struct_fields__, where)
                check(on, ("event", *_EVENTS[event]), f"{where}: the event {event}")
                check_action(action, where)
                match on.get("volume"):
                    case {"shape": str(shape)} as volume if shape in _VOLUMES:
                        check(volume, ("shape", *_VOLUMES[shape]), f"{where}: a {shape} volume")


def _animates_nothing(action: Any) -> bool:
    try:
        return _animation(read(action, _Action)).channel is None
    except FormatError:  # reading the trigger will say what is wrong
        return False


def follow_acts(action: triggers.Action) -> tuple[list[str], triggers.Action]:
    """The entities that an `act` names, outermost first, and the action that it stands for."""
    names: list[str] = []
    while isinstance(action, triggers.Host) and action.name == "act":
        if len(names) == MOST_ACTS:
            raise FormatError(f"it is a chain of more than {MOST_ACTS} acts")
        act = read(parse_json(action.args), _Act, "args")
        names.append(act.entity)
        action = read_action(act.action)
    return names, action


def read_triggers(values: list[Any], owner: Entity) -> tuple[triggers.Trigger, ...]:
    """Reads an entity's triggers. One that names no volume uses the entity's box."""
    return tuple(
        _trigger(read(value, _Trigger, f"triggers[{index}]"), box_of(owner))
        for index, value in enumerate(values)
        if is_known(value)
    )


def read_action(value: Any) -> triggers.Action:
    """Reads an action by itself, as `act` holds one."""
    action = read(value, _Action, "action")
    if action.action not in _ACTIONS:
        raise FormatError(_no_such_action(action.action))
    return _action(action)


def _no_such_action(name: str) -> str:
    hint = f'. Write {{"action": "host", "name": "{name}", "args": {{...}}}}'
    return f"there is no action {name}" + hint * (name in _HOST_ACTIONS)


def box_of(entity: Entity) -> Vec3 | None:
    """The entity's half-extents, unless it has no size of its own."""
    geometry = entity.geometry
    if geometry is None or (isinstance(geometry, ModelRef) and geometry.fit == "authored"):
        return None
    return scaled(entity.size, 0.5)


def _trigger(given: _Trigger, box: Vec3 | None) -> triggers.Trigger:
    usual = _PROXIMITY_COOLDOWN if given.on.event == "proximity" else 0.0
    return triggers.Trigger(
        _condition(given.on, box),
        _action(given.action),
        given.once,
        usual if given.cooldown is None else given.cooldown,
        given.requires_item,
    )


def _condition(on: _Event, box: Vec3 | None) -> triggers.Condition:
    match on.event:
        case "start":
            return triggers.Start()
        case "click":
            return triggers.Click(on.max_distance, on.prompt)
        case "proximity":
            return triggers.Proximity() if on.radius is None else triggers.Proximity(on.radius)
        case "collision":
            return triggers.Collision() if on.radius is None else triggers.Collision(on.radius)
        case "timer":
            return triggers.Timer(on.interval)
    edge: Literal["enter", "exit"] = "enter" if on.event == "area_enter" else "exit"
    if on.volume is None:
        return triggers.Area(edge, box)
    if on.volume.shape == "box":
        return triggers.Area(edge, on.volume.half_extents)
    return triggers.Area(edge, radius=on.volume.radius)


def _action(action: _Action) -> triggers.Action:
    match action.action:
        case "show_text":
            return triggers.ShowText(action.text, action.seconds)
        case "show" | "hide" | "toggle" | "remove" as change:
            return triggers.SetVisibility(change)
        case "animate":
            return _animation(action)
        case "teleport":
            if action.destination is None:
                raise FormatError("triggers: a teleport needs a destination")
            return triggers.Teleport(action.destination)
    arguments = {} if action.args is None else action.args
    return triggers.Host(action.name, json.encode(arguments).decode())


def _animation(action: _Action) -> triggers.Animate:
    to = action.to if isinstance(action.to, tuple) else (action.to,)
    match action.property, len(to) >= 3:
        case "position" | "translation", True:
            return triggers.Animate("position", to[:3], action.duration)
        case "rotation", True:
            return triggers.Animate("rotation", from_euler_degrees(to[:3]), action.duration)
        case "scale", whole if whole or len(to) == 1:
            return triggers.Animate("scale", to[:3] if whole else to * 3, action.duration)
    return triggers.Animate(None)
