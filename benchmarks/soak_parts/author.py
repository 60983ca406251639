"""Keeps editing a world, and knows what a visitor ought to see."""

import trimesh

BOXES, MODELS = 200, 4
FIRST_BOX = 100
"""Lower numbers are left for the models, and for what a place adds of its own."""


class Author:
    def __init__(self, chance):
        self._chance, self._serial = chance, FIRST_BOX
        self.boxes = {}
        """The place of each, by number."""
        self.models = {}
        """The file's name, the place and the count of triangles of each, by number."""
        for _ in range(BOXES):
            self._add_box()

    def move_boxes(self):
        """Moves a tenth of them, and replaces one."""
        for number in self._chance.sample(sorted(self.boxes), BOXES // 10):
            self.boxes[number] = self.somewhere()
        del self.boxes[self._chance.choice(sorted(self.boxes))]
        self._add_box()

    def remodel(self):
        """Returns a file's name and bytes. No cache has seen it, and its triangles are new."""
        self._serial += 1
        number, name = self._chance.randrange(MODELS), f"ball-{self._serial}.glb"
        before = self.models.get(number, (0, 0, 0))[2]
        detail = self._chance.choice([level for level in (1, 2, 3) if 20 * 4**level != before])
        ball = trimesh.creation.icosphere(detail, self._chance.uniform(0.4, 0.6))
        self.models[number] = name, self.somewhere(), len(ball.faces)
        return name, ball.export(file_type="glb")

    def expected(self):
        """The place and the triangles of each entity, by name."""
        boxes = {f"box {number}": (place, 12) for number, place in self.boxes.items()}
        return boxes | {f"model {n}": tuple(rest) for n, (_, *rest) in self.models.items()}

    def somewhere(self):
        """Before the visitor and out of their way, in quarter metres, which every format holds."""
        spans = (-32, 32), (0, 32), (-64, -24)
        return [self._chance.randrange(*span) / 4 for span in spans]

    def _add_box(self):
        self._serial += 1
        self.boxes[self._serial] = self.somewhere()
