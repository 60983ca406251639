"""A viewer's names and transforms, as the scene graph ends up with them."""

import numpy as np
import pytest
import trimesh
from trimesh.transformations import random_rotation_matrix, translation_matrix

from worldbridge.app.prebaked import take_prebaked_models
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.reference import Origin
from worldbridge.core.viewpoint import start_view
from worldbridge.scene_sync.components.entity import WorldInfo
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.python.files import BakedFiles
from worldbridge.scene_sync.source.publisher import Publisher
from worldbridge.settings import Settings
from worldbridge.viewer.baking import Baking
from worldbridge.viewer.nodes import Content, Nodes, Part
from worldbridge.viewer.transforms import checked_matrix, to_world


class Stage:
    """A viewer's parts from baking to the scene, without the sockets between them."""

    def __init__(self, folder, units="m", up="y"):
        self.folder, self.settings, self.scene = folder, Settings(), Scene()
        self.nodes = Nodes(to_world(units, up), self.settings.limits)
        self.publisher = Publisher(self.settings.limits)
        self.publisher.describe(WorldInfo(origin=Origin(prebaked=str(folder))))
        self.files = BakedFiles(folder, self.publisher)

    def add(self, name, geometry):
        baking = Baking(self.folder, self.settings, None)
        content, parts = baking.content_of(geometry, name)
        root = Part(name, None, self.nodes.matrix_of(name), content or Content())
        self.relay(self.nodes.put(root, parts))
        self.files.add(baking.files)
        return baking.warnings

    def relay(self, change):
        for key in change.removed:
            self.publisher.remove(key)
        for entity in change.entities:
            self.publisher.put(entity)

    def frame(self):
        self.scene.apply(delta := self.publisher.cut())
        take_prebaked_models(self.scene, delta)
        self.scene.update()
        return sorted(self.scene.values["name"][self.scene.served_slots()])

    def matrix(self, name):
        self.frame()
        return self.scene.world[self.scene.find(name)]

    def box(self, name):
        self.frame()
        return self.scene.boxes[self.scene.find(name)]

    def triangles(self, name):
        self.frame()
        return self.scene.renderables.of(self.scene.find(name)).model.triangles


def chain(*names):
    scene, parent = trimesh.Scene(), None
    for name in names:
        step = translation_matrix((1, 0, 0))
        scene.add_geometry(trimesh.creation.box(), name, parent_node_name=parent, transform=step)
        parent = name
    return scene


def test_any_affine_transform_arrives_exactly(tmp_path):
    stage, random = Stage(tmp_path, "cm", "z"), np.random.default_rng(0)
    stage.add("arm", chain("hand"))
    upright = np.array([(1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0)]) / 100
    for number in range(60):
        matrix = random_rotation_matrix(random.random(3), translate=5)
        matrix[:3, :3] *= random.choice([-2, 0, 0.5, 1, 1, 3], 3)
        if number % 3 == 0:
            matrix[:3, :3] = random.normal(size=(3, 3))
        stage.relay(stage.nodes.move("arm", matrix))
        expected = upright @ matrix @ translation_matrix((1, 0, 0))
        assert stage.matrix("hand") == pytest.approx(expected, abs=1e-9)
    stage.relay(stage.nodes.move("arm", np.eye(4)))
    assert stage.frame() == ["arm", "hand"]


def test_scenes_keep_their_names_and_are_replaced_and_removed_whole(tmp_path):
    stage = Stage(tmp_path)
    stage.add("left", chain("upper", "lower"))
    stage.add("right", chain("upper", "lower"))
    assert stage.frame() == ["left", "lower", "right", "right/lower", "right/upper", "upper"]
    key = stage.scene.key[stage.scene.find("upper")]

    stage.add("upper", trimesh.creation.icosahedron())
    assert (stage.triangles("upper"), stage.matrix("lower")[0, 3]) == (20, 2)
    stage.add("left", chain("upper", "claw"))
    stage.relay(stage.nodes.remove("right"))
    assert stage.frame() == ["claw", "left", "upper"]
    assert (stage.triangles("upper"), stage.scene.key[stage.scene.find("upper")]) == (12, key)
    stage.add("left", trimesh.creation.box())
    assert stage.frame() == ["left"]
    with pytest.raises(WorldbridgeError, match="nothing in the viewer is called 'claw'"):
        stage.nodes.move("claw", np.eye(4))


def test_a_replaced_scene_keeps_the_names_that_its_nodes_had(tmp_path):
    stage = Stage(tmp_path)
    stage.add("r", chain("base", "tip"))
    stage.add("r2", chain("base", "tip"))
    stage.relay(stage.nodes.remove("r"))
    stage.add("r2", chain("base", "tip"))
    assert stage.frame() == ["r2", "r2/base", "r2/tip"]
    stage.add("r2", chain("r2/tip", "tip", "claw"))
    assert stage.frame() == ["claw", "r2", "r2/r2/tip", "r2/tip"]
    assert stage.matrix("r2/tip")[0, 3] == 2


FAR = np.array((500_000.1234, 10, 4_000_000.5678))


def box_at(centre):
    return trimesh.creation.box().apply_translation(centre)


def bounds_at(centre):
    return pytest.approx(box_at(centre).bounds, abs=1e-5, rel=0)


def test_distant_geometry_stands_where_it_was_put_with_the_visitor_beside_it(tmp_path):
    stage, beside = Stage(tmp_path), np.add(FAR, (3, 0, 0))
    assert stage.add("site", trimesh.Scene({"a": box_at(FAR), "b": box_at(beside)})) == []
    assert (stage.box("a"), stage.box("b")) == (bounds_at(FAR), bounds_at(beside))
    assert 1 < np.linalg.norm(start_view(stage.scene, False).position - FAR) < 20
    stage.relay(stage.nodes.move("b", translation_matrix(-FAR)))
    assert stage.box("b") == bounds_at((3, 0, 0))


def test_distant_geometry_is_transformed_but_does_not_displace_its_children(tmp_path):
    stage = Stage(tmp_path, up="z")
    stage.add("arm", chain("upper", "lower"))
    stage.add("upper", box_at(FAR))
    assert stage.box("upper") == bounds_at((FAR[0] + 1, FAR[2], -FAR[1]))
    assert stage.box("lower") == bounds_at((2, 0, 0))
    stage.relay(stage.nodes.move("upper", np.diag((-1.0, 1, 1, 1))))
    assert stage.box("upper") == bounds_at((-FAR[0], FAR[2], -FAR[1]))
    stage.add("upper", box_at((0, 0, 0)))
    assert stage.box("lower") == bounds_at((-1, 0, 0))


@pytest.mark.filterwarnings("error")
def test_unusable_coordinates_are_reported_by_name(tmp_path):
    stage = Stage(tmp_path)
    with pytest.raises(WorldbridgeError, match=r"of 'h' must be under 1e\+12, but reach 5e\+38"):
        stage.add("h", trimesh.creation.box().apply_scale(1e39))
    holed = trimesh.PointCloud([(0, 0, 0), (np.nan, 0, 0)])
    warning = "faces whose corners are not finite were left out"
    assert stage.add("cloud", holed) == [f"'cloud': {warning}"]
    assert stage.add("site", trimesh.Scene({"scan": holed})) == [f"'scan': {warning}"]


def test_a_replacement_is_whole_and_solid_in_its_first_frame(tmp_path):
    stage = Stage(tmp_path)
    stage.scene.renderables.paced = True
    stage.add("ball", trimesh.creation.box())
    stage.frame()
    stage.scene.write(slot := stage.scene.find("ball"), visible=False)  # as a fracture does
    stage.add("ball", trimesh.creation.icosphere(5))
    assert stage.triangles("ball") == len(stage.scene.renderables.of(slot).chunks.faces) == 20480
    assert stage.scene.shown[slot]


def test_only_the_versions_that_a_frame_may_need_are_kept(tmp_path):
    stage = Stage(tmp_path)
    stage.add("ball", trimesh.creation.box())
    in_flight = stage.publisher.cut()
    for _ in range(10):
        stage.add("ball", trimesh.creation.icosahedron())
    stage.files.prune()
    stage.files.prune()
    assert len(list(tmp_path.iterdir())) == 2
    stage.scene.apply(in_flight)
    take_prebaked_models(stage.scene, in_flight)
    assert [model.triangles for model in stage.scene.assets.loaded.values()] == [12]
    assert stage.triangles("ball") == 20


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (np.eye(3), r"its shape is \(3, 3\)"),
        ("up", "real numbers"),
        (None, "real numbers"),
        (np.eye(4) * 1j, "real numbers"),
        (np.full((4, 4), np.nan), "must be finite"),
        (translation_matrix((1, 2, 3)).T, "is it transposed"),
    ],
)
def test_a_bad_transform_is_refused(value, reason):
    with pytest.raises(WorldbridgeError, match=f"transform of 'arm'.*{reason}"):
        checked_matrix(value, "arm")
