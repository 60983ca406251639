"""The features of a simulation. To add one, give it a folder with a `systems.py`, and list it."""

from worldbridge.core.avatars import systems as avatars
from worldbridge.core.body import systems as body
from worldbridge.core.chat import systems as chat
from worldbridge.core.effects import systems as effects
from worldbridge.core.grab import systems as grab
from worldbridge.core.hud import systems as hud
from worldbridge.core.modulation import systems as modulation
from worldbridge.core.motion import systems as motion
from worldbridge.core.physics import systems as physics
from worldbridge.core.pointers import systems as pointers
from worldbridge.core.scripts import systems as scripts
from worldbridge.core.sharing import systems as sharing
from worldbridge.core.sound import systems as sound
from worldbridge.core.tours import systems as tours
from worldbridge.core.triggers import systems as triggers
from worldbridge.core.visitor import systems as visitor

# This is the order of the systems within each phase, of subscribers, and of pointer handlers.
FEATURES = (
    visitor.install,  # first, because it sets the frame's eyes and rig
    physics.install,
    triggers.install,
    motion.install,  # after triggers, whose animations move what behaviours start from
    modulation.install,  # after motion, whose poses it builds on
    avatars.install,
    chat.install,
    pointers.install,  # after whatever offers prompts
    scripts.install,  # after pointers, whose hits it reports
    grab.install,  # after pointers, whose hits it uses
    body.install,  # after pointers, whose beams others see
    effects.install,
    sharing.install,  # after triggers, grab and effects, which it keeps in step with a room
    tours.install,  # after effects, so that a walking tour leaves footprints
    sound.install,  # after effects, whose noises it plays
    hud.install,  # last, because it removes the immediate entities that nothing drew
)
