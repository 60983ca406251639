"""Sends a visitor to each entity that has a trigger, and prints the triggers that fire.

python examples/watch_events.py [ADDRESS]
"""

import sys

from worldbridge.api import Event, open_world


def show(event: Event) -> None:
    if event["event"] == "trigger":
        print(f"{event['t']:6.2f} s  {event['entity']}: {event['on']} -> {event['action']}")


with open_world(sys.argv[1] if len(sys.argv) > 1 else "demo") as visit:
    visit.subscribe(show)
    scene = visit.scene
    for slot in scene.served_slots():
        if scene.values["triggers"][slot]:
            visit.move_to(scene.position(slot))
            visit.run(0.5)
