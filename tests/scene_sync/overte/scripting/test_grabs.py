"""What an entity's script is told when the visitor picks the entity up."""

from tests.bridge.core.grab.handling import hand
from tests.scene_sync.overte.scripting.visiting import Visiting, on
from worldbridge.scene_sync.source.messages import OwnMoves, Released, Rested, Taken

START, END = (0, 1, -1), (0, 1.5, -1)


def test_a_script_hears_of_a_grab_and_a_release_and_sees_where_its_entity_went(scripted):
    height = "Entities.getEntityProperties(id).position.y.toFixed(1)"
    say = f"event[0], event[1] === MyAvatar.sessionUUID, {height}"
    methods = ("startNearGrab", "startDistanceGrab", "releaseGrab")
    script = on(**{name: f"print('{name}', {say})" for name in methods})
    visit = Visiting(scripted, {"position": list(START), "script": script})
    for kind in (Taken, OwnMoves, Released, Rested):
        visit.simulation.subscribe(kind, visit.send)
    for kind in (Taken, Released):
        visit.simulation.subscribe(kind, visit.scripts.wake)
    for position, squeeze in ((START, 0), (START, 1), (END, 1), (END, 0)):
        visit.run(0.1, right=hand(position, squeeze))
    visit.run(0.1, left=hand((0, 1.5, 0), 0)).run(0.1, left=hand((0, 1.5, 0), 1))
    assert visit.printed == [
        "startNearGrab right true 1.0",
        "releaseGrab right true 1.5",
        "startDistanceGrab left true 1.5",
    ]
