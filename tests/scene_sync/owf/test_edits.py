import json

import openworldformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scene_sync.owf.kit import LIMITS, LOCATE, Shown, box, manifest
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.revision import revision_of
from worldbridge.scene_sync.owf.revision_diff import edits_between
from worldbridge.scene_sync.owf.values import FormatError


def document_of(world):
    return WorldDocument.read(world, LIMITS, pytest.fail)


def revision(world):
    return revision_of(document_of(world), Expander(), LOCATE, lambda _: None)


def modify(id_, **patch):
    return {"ModifyEntity": {"id": id_, "patch": patch}}


def test_a_patch_keeps_clears_or_replaces_whole_fields():
    scaled = {"position": [1, 2, 3], "scale": [2, 2, 2]}
    document = document_of(manifest(box(1, transform=scaled, light={}, material={"unlit": True})))
    document.apply(
        [modify(1, transform={"position": [0, 1, 0]}, light=None), {"tool": "x", "args": {}}]
    )
    assert document.entities[1] == box(1, at=(0, 1, 0), material={"unlit": True})


def test_deleting_takes_the_descendants():
    document = document_of(manifest(box(1), box(2, parent=1), box(3, parent=2), box(4)))
    assert document.apply([{"DeleteEntity": {"id": 1}}]).ids == {1, 2, 3}
    assert list(document.entities) == [4]


@pytest.mark.parametrize(
    "bad",
    [
        {"SpawnEntity": {"entity": box(1, "other")}},
        {"SpawnEntity": {"entity": box(9, "box 1")}},
        {"SpawnEntity": {"entity": box(9, parent=77)}},
        {"SpawnEntity": {}},
        {"DeleteEntity": {"id": 3}},
        {"Batch": {"ops": [modify(1, name="x"), modify(77)]}},
        modify(1, parent=2),
    ],
)
def test_edits_apply_whole_or_not_at_all(bad):
    world = manifest(box(1), box(2, parent=1), box(3))
    document, untouched = document_of(world), document_of(world)
    good = [{"DeleteEntity": {"id": 3}}, modify(2, name="box 3"), {"SetEnvironment": {"env": {}}}]
    with pytest.raises(FormatError):
        document.apply([*good, bad])
    for part in ("header", "entities", "names", "children"):
        assert getattr(document, part) == getattr(untouched, part)


@st.composite
def worlds(draw):
    """Drawn from so few ids and names that any two swap names, parents and places."""
    ids = draw(st.lists(st.integers(1, 7), unique=True))
    entities = []
    for id_, name in zip(ids, draw(st.permutations("abcdefg")), strict=False):
        entity = {"id": id_, "name": name}
        for key, values in (
            ("parent", [e["id"] for e in entities]),
            ("transform", [{"position": [1, 0, 0]}, {"visible": False}]),
            ("shape", [{"Sphere": {"radius": 1}}]),
            ("behaviors", [[{"Spin": {"speed": 1}}]]),
        ):
            if (value := draw(st.sampled_from([None, *values]))) is not None:
                entity[key] = value
        entities.append(entity)
    environment = draw(st.sampled_from([{}, {"fog_density": 0.1}]))
    camera = draw(st.sampled_from([{}, {"camera": {"position": [0, 9, 0]}}]))
    return manifest(*reversed(entities), environment=environment, **camera)


@settings(max_examples=200)
@given(worlds(), worlds())
def test_the_edits_between_two_worlds_lead_from_one_to_the_other(before, after):
    old, new = revision(before), revision(after)
    ops = edits_between(old, new)
    shown, wanted = Shown(old.manifest()), Shown(after)
    shown.world_sync.update(shown.document.apply(ops))
    assert shown.publisher.entities == wanted.publisher.entities
    assert shown.publisher.info == wanted.publisher.info
    assert edits_between(new, new) == []

    # The format's own library reads the same edits to the same end.
    base = openworldformat.parse_manifest(json.dumps(old.manifest()), strict=True)
    folded = openworldformat.fold_log(base, [{"revision": 1, "ops": ops}])
    theirs = Shown(openworldformat.to_manifest(folded))
    assert theirs.publisher.entities == wanted.publisher.entities


def test_an_edition_holds_only_what_every_client_reads():
    strange = box(
        1,
        "a",
        shape={"Blob": {}},
        material={"color": [1, 0, 0]},
        behaviors=[{"Dance": {}}, {"LookAt": {"target": "b"}}],
        triggers=[{"on": {"event": "gaze"}, "action": {"action": "hide"}}],
    )
    creations = [{"id": 1, "parts": [box(1, "part")]}]
    world = manifest(strange, box(2, "b", instance_of={"creation": 1}), creations=creations)
    served = revision(world).manifest()
    a, b, part = served["entities"]
    assert "shape" not in a and a["triggers"] == [] and a["material"]["color"] == [1, 0, 0, 1]
    assert a["behaviors"] == [{"LookAt": {"target": 2}}]
    assert "instance_of" not in b and "creations" not in served
    assert (part["id"], part["name"], part["parent"], served["next_entity_id"]) == (
        3,
        "b/part",
        2,
        4,
    )
