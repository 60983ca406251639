"""Reports clicks on entities that have no trigger, in a world that asks for that."""

from worldbridge.base import maths
from worldbridge.core.events import TriggerEvent
from worldbridge.core.frame import Frame
from worldbridge.core.pointers.tracing import Pointer
from worldbridge.scene_sync.graph.scene import Scene


def report_click(scene: Scene, pointer: Pointer, frame: Frame) -> int | None:
    """Takes a pointer that is on any of the world's own entities."""
    slot = pointer.hit.slot
    if not scene.info.reports_clicks or scene.key[slot] < 0:
        return None
    if pointer.clicked:
        name, point = scene.values["name"][slot], [round(x, 4) for x in pointer.hit.point]
        time = round(frame.time, 4)
        frame.emit(TriggerEvent(time, name, "click", "report", position=maths.vec3(point)))
    return slot
