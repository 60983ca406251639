"""Reads the words that the interface draws, so that a test can point at them as a person would.

Run as `reading.py FILE ARGUMENTS`, it is `worldbridge ARGUMENTS`, and keeps in that file the last
frame's words and the controls that the frame was given. It changes nothing that the program does.
"""

import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec

from worldbridge import cli
from worldbridge.base import maths
from worldbridge.base.pose import Pose, Rig
from worldbridge.ui.interface import Interface
from worldbridge.ui.panel import Panel


@contextmanager
def reading():
    """Collects each label that is drawn meanwhile, and where its middle is in the room."""
    found, draw = {}, Panel.words

    def words(panel, text, *arguments, **options):
        draw(panel, text, *arguments, **options)
        if not len(panel._quads[-1]):
            return
        batch = panel.batch()
        glyphs = batch.quads[-len(panel._quads[-1]) :, :4].reshape(-1, 2)
        x, y = ((glyphs.min(axis=0) + glyphs.max(axis=0)) / 2).tolist()
        space = Rig(batch.pose.position, batch.pose.rotation, batch.unit)
        found[text] = maths.in_world(space, Pose((x, y, 0.0))).position

    Panel.words = words
    try:
        yield found
    finally:
        Panel.words = draw


def _report_frames_in(file):
    after, draft = Interface.after, file.with_suffix(".draft")

    def after_reading(interface, *arguments):
        with reading() as words:
            after(interface, *arguments)
        given = interface._input
        draft.write_bytes(
            msgspec.json.encode({"words": words, "right": given.right, "menu": given.menu})
        )
        draft.replace(file)

    Interface.after = after_reading


if __name__ == "__main__":
    _report_frames_in(Path(sys.argv.pop(1)))
    cli.main()
