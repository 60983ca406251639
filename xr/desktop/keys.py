"""The mirror's controls, as its help shows them."""

HELP = (
    ("W A S D, arrows", "walk"),
    ("Drag", "look around"),
    ("Click", "use"),
    ("X, middle click", "strike"),
    ("Shift", "run"),
    ("Space", "jump, or fly up"),
    ("C", "fly down"),
    ("F", "fly or walk"),
    ("Q E", "turn"),
    ("T (hold)", "teleport"),
    ("R", "recentre"),
    ("Tab", "menu"),
    ("Enter", "chat"),
    ("M", "open or close the microphone"),
    ("G (hold)", "talk"),
    ("V", "left, right or both eyes, or spectator"),
    ("F1", "help"),
    ("F3", "frame times"),
    ("F11", "fullscreen"),
    ("F12", "screenshot"),
)
