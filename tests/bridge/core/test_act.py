import pytest

from tests.bridge.core.sharing.rooms import act, click
from tests.bridge.core.visits import box, run, visit
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.owf.extension import apply_extension

HIDE = {"action": "hide"}


def pressed(action, warn=pytest.fail):
    """The button is read as an Overte entity's `userData` is."""
    button = box((0, 1, -2), name="button")
    button = apply_extension(button, {"triggers": [click(action)]}, lambda _: None, warn)
    simulation = visit(button, Entity(name="door"))
    simulation.click(0)
    run(simulation, 0.1)
    return simulation


def chain(length):
    return act("door", chain(length - 1)) if length else HIDE


@pytest.mark.parametrize("action", [chain(1), chain(8), act("door", {"action": "remove"})])
def test_act_works_on_the_entity_that_it_names(action):
    simulation = pressed(action)
    assert simulation.scene.visible[:2].tolist() == [True, False]
    (event,) = simulation.take_events()
    assert (event.entity, event.name, event.args) == ("button", "act", action["args"])


@pytest.mark.parametrize(
    ("action", "why"),
    [
        (act("dor", HIDE), "no entity is called 'dor'"),
        (act("door", {"action": "open"}), "there is no action open"),
        (act("door", {"action": "fracture"}), 'Write {"action": "host", "name": "fracture"'),
        (act("door", "hide"), "args.action: expected object, got str"),
        (act("door", {"action": "teleport"}), "a teleport needs a destination"),
        (chain(9), "a chain of more than 8 acts"),
    ],
)
def test_a_wrong_act_warns_and_does_nothing(action, why, caplog):
    assert pressed(action).scene.visible[:2].all()
    assert "the act action of 'button' failed: " in caplog.text
    assert why in caplog.text


def test_a_key_that_the_inner_action_lacks_is_named():
    pressed(act("door", {"action": "show_text", "txt": "Hello"}), (warnings := []).append)
    assert warnings == [
        "button: triggers[0]: the action show_text has no key txt, so that is ignored"
    ]
