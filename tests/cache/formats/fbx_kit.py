"""Writes small FBX files, in metres, and poses a model as the vertex shader does."""

import numpy as np

TICKS = 46_186_158_000
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
STEP, LINEAR, CUBIC = 0x2, 0x4, 0x408


def _field(name, value):
    if isinstance(value, dict):
        return f"{name}: {{\n{_fields(value)}}}\n"
    if isinstance(value, list | np.ndarray):
        numbers = np.ravel(value).tolist()
        return f"{name}: *{len(numbers)} {{\na: {','.join(map(str, numbers))}\n}}\n"
    return f'{name}: "{value}"\n' if isinstance(value, str) else f"{name}: {value}\n"


def _fields(fields):
    return "".join(_field(name, value) for name, value in fields.items())


def _properties(values):
    lines = (
        f'P: "{name.replace("_", " ")}", "", "", "", {",".join(map(str, np.ravel(value)))}\n'
        for name, value in values.items()
    )
    return f"Properties70: {{\n{''.join(lines)}}}\n"


class Fbx:
    def __init__(self, **header):
        self._header, self._objects, self._links = header, [], []

    def add(self, record, kind="", *, to=None, slot="", name="", fields=None, **properties):
        number = len(self._objects) + 1
        body = _properties(properties) + _fields(fields or {})
        self._objects.append(f'{record}: {number}, "{name}", "{kind}" {{\n{body}}}\n')
        if to is not None:
            self.link(number, to, slot)
        return number

    def link(self, source, target, slot=""):
        self._links.append(f'C: "{"OP" if slot else "OO"}",{source},{target}, "{slot}"\n')

    def node(self, parent=0, kind="Null", **properties):
        return self.add("Model", kind, to=parent, **properties)

    def mesh(self, node, points=TRIANGLE, corners=(0, 1, -3), fields=None, **properties):
        arrays = {"Vertices": points, "PolygonVertexIndex": list(corners)} | (fields or {})
        return self.add("Geometry", "Mesh", to=node, fields=arrays, **properties)

    def cluster(self, skin, bone, points, weights):
        arrays = {"Indexes": points, "Weights": weights, "Transform": np.eye(4)}
        self.link(bone, self.add("Deformer", "Cluster", to=skin, fields=arrays))

    def layer(self, name="", seconds=0):
        stack = self.add("AnimationStack", name=f"AnimStack::{name}", LocalStop=seconds * TICKS)
        return self.add("AnimationLayer", to=stack)

    def animate(self, layer, target, slot, keys, flags=LINEAR, component="X", **fields):
        """`keys` maps seconds to values."""
        group = self.add("AnimationCurveNode", to=layer)
        self.link(group, target, slot)
        fields |= {"KeyTime": [round(t * TICKS) for t in keys], "KeyValueFloat": [*keys.values()]}
        fields = {"KeyAttrFlags": [flags], "KeyAttrRefCount": [len(keys)]} | fields
        self.add("AnimationCurve", to=group, slot=f"d|{component}", fields=fields)

    def data(self):
        return (
            f"; FBX 7.4.0 project file\n{_field('FBXHeaderExtension', self._header)}"
            f"GlobalSettings: {{\n{_properties({'UnitScaleFactor': 100})}}}\n"
            f"Objects: {{\n{''.join(self._objects)}}}\nConnections: {{\n{''.join(self._links)}}}\n"
        ).encode()


def posed(model, seconds):
    """Returns the (triangles, 3, 3) corners at the first clip's nearest frame."""
    clip, found = model.clips[0], []
    frame = round(seconds / clip.duration * (len(clip.palette) - 1))
    for part in model.parts:
        mesh = model.meshes[part["mesh"]]
        points = mesh.positions if mesh.skin is None else mesh.skin["position"]
        if mesh.morphs is not None:
            weights = clip.weights[frame, part["weight"] :][: len(mesh.morphs)]
            points = points + np.tensordot(weights, mesh.morphs[..., :3], 1)
        rows = clip.palette[frame, part["joint"]] if part["joint"] >= 0 else part["matrix"]
        if mesh.skin is not None:
            joints = clip.palette[frame, part["joint"] + mesh.skin["joints"]]
            rows = np.einsum("vj,vjab->vab", mesh.skin["weights"] / 65535, joints)
        found.append(((rows[..., :3] @ points[..., None])[..., 0] + rows[..., 3])[mesh.faces])
    return np.concatenate(found)
