"""A script's value of another form gives the right result, or a warning that names it."""

import json

import pytest
from pytest import approx

from tests.scene_sync.overte.scripting.entity_scripts import said, script
from tests.scene_sync.overte.scripting.harness import id_text, identity
from tests.scene_sync.overte.value_forms import READABLE, UNUSABLE
from worldbridge.scene_sync.overte.properties import defaults_of
from worldbridge.scene_sync.source.scripts import MoveVisitor


def edited(scripted, kind, name, given, **more):
    code = f"Entities.editEntity(other, {json.dumps({name: given, 'name': 'edited'})});"
    world = scripted(script(code), {"type": kind, **more}).advance()
    return world, world.store.items[identity(2)].values


@pytest.mark.parametrize(("kind", "name", "given", "expected"), READABLE)
def test_other_forms_are_read(scripted, kind, name, given, expected):
    world, values = edited(scripted, kind, name, given)
    assert (values[name], world.warnings) == (approx(expected), [])


@pytest.mark.parametrize(("kind", "name", "given"), UNUSABLE)
def test_an_unusable_value_is_named_and_costs_only_itself(scripted, kind, name, given):
    world, values = edited(scripted, kind, name, given, parentID=id_text(1))
    (warning,) = world.warnings
    assert f"gave an entity a {name} that is not usable" in warning
    assert values == defaults_of(kind) | {"name": "edited", "parentID": identity(1)}


def test_a_named_colour_reads_back_at_once(scripted):
    code = 'say(get(Entities.addEntity({type: "Box", color: "teal"})).color);'
    assert said(scripted(script(code)).advance()) == [[{"red": 0, "green": 128, "blue": 128}]]


def test_a_place_with_no_coordinates_does_not_send_the_visitor_to_the_origin(scripted):
    world = scripted(script("MyAvatar.position = {X: 5, Y: 1, Z: 5};")).advance()
    (warning,) = world.warnings
    assert "a bad value to Move" in warning and "position" in warning
    assert not any(isinstance(message, MoveVisitor) for message in world.messages)
