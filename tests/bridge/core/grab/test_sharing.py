import math

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.core.grab.handling import ON_TABLE, TABLE, cube, events, hand, move, pick_up
from tests.bridge.core.visits import FLOOR, run, visit
from tests.support.scenes import sync
from worldbridge.core.events import SourceRestarted
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.source.messages import (
    OthersMoved,
    OwnMoves,
    Refused,
    Released,
    Rested,
    Taken,
)
from worldbridge.scene_sync.source.moves import Move, MoveState, OthersMoves, unpack_moves

CUBE, RAISED = 2, (0, 1.5, -1)


def heard(simulation, *kinds):
    found = []
    for kind in kinds:
        simulation.subscribe(kind, found.append)
    return found


def tell(simulation, *moves):
    others = OthersMoves()
    for one in moves:
        others.put(one)
    simulation.send(OthersMoved(others.take()))


def test_the_source_hears_of_a_throw_and_of_what_it_hits_until_both_rest():
    simulation = visit(FLOOR, TABLE, cube(), cube((1.9, 0.1, -1), "other"))
    said, moves = heard(simulation, Taken, Released, Rested), heard(simulation, OwnMoves)
    pick_up(simulation)
    run(simulation, 0.1, right=hand((1, 0.2, -1)))
    move(simulation, (1, 0.2, -1), (1.4, 0.2, -1), 0.1, let_go=True)
    run(simulation, 3)
    told = [(type(message), message.move.key, message.move.state) for message in said]
    assert told[:3] == [
        (Taken, CUBE, MoveState.HELD),
        (Released, CUBE, MoveState.FREE),
        (Taken, 3, MoveState.FREE),
    ]
    assert set(told[3:]) == {(Rested, key, MoveState.RESTING) for key in (CUBE, 3)}
    assert said[1].move.velocity == pytest.approx((4, 0, 0), abs=0.01)
    assert said[-1].move.position == pytest.approx(
        simulation.scene.position(said[-1].move.key), abs=0.01
    )
    assert max(len(unpack_moves(message.rows)) for message in moves) == 2
    assert not moves[-1].rows and not simulation.scene.claimed.any()


def test_a_refused_thing_goes_back_and_one_that_is_taken_over_follows_its_new_holder():
    simulation = visit(FLOOR, TABLE, cube())
    said = heard(simulation, Released, Rested)
    pick_up(simulation)
    run(simulation, right=hand((1, 1.5, -1)))
    simulation.send(Refused(CUBE))
    run(simulation, 0.2, right=hand((1, 1.5, -1)))
    assert simulation.scene.position(CUBE) == pytest.approx(ON_TABLE, abs=0.01)
    pick_up(simulation)
    tell(simulation, Move(CUBE, MoveState.FREE, (5, 5, 5)))  # sent before it was caught
    run(simulation, 0.1, right=hand(RAISED))
    assert simulation.scene.position(CUBE) == pytest.approx(RAISED, abs=0.01)
    tell(simulation, Move(CUBE, MoveState.HELD, (1, 2, -1)))
    run(simulation, 0.5, right=hand(RAISED))
    pick_up(simulation, (1, 2, -1))
    assert simulation.scene.position(CUBE) == pytest.approx((1, 2, -1), abs=0.01)
    assert [tag for tag, _ in events(simulation)] == ["grab", "release"] * 2
    assert not said
    simulation.send(SourceRestarted())
    run(simulation, 1)
    assert simulation.scene.position(CUBE)[1] == pytest.approx(0.1, abs=0.01)


def test_what_others_move_is_smooth_between_uneven_messages_and_pushes_bodies_here():
    simulation = visit(FLOOR, cube((0, 0.1, -2), "other"), cube((-1, 0.1, -2)))
    run(simulation, 0.1)
    places = []
    for frame in range(90):
        if frame % 7 in (0, 3):
            x = -1 + (frame - frame % 2) * TICK
            tell(simulation, Move(CUBE, MoveState.HELD, (x, 0.1, -2), velocity=(1, 0, 0)))
        run(simulation)
        places.append(simulation.scene.position(CUBE)[0])
    assert np.diff(places) == pytest.approx(TICK, abs=0.4 * TICK)
    assert simulation.scene.position(1)[0] > 0.6
    tell(simulation, Move(CUBE, MoveState.RESTING, (0.4, 0.1, -2)))
    run(simulation, 0.5)
    assert simulation.scene.position(CUBE) == pytest.approx((0.4, 0.1, -2), abs=0.005)
    assert simulation.physics.is_dynamic(CUBE)


def test_a_move_waits_for_its_thing_and_a_bad_one_costs_only_itself():
    simulation = visit(FLOOR, cube(body=None))
    bad = Move(1, MoveState.HELD, (math.nan, 0, 0)), Move(0, MoveState.HELD, RAISED, (0, 0, 0, 0))
    tell(simulation, *bad, Move(7, MoveState.RESTING, RAISED))
    run(simulation, 0.2)
    simulation.publisher.put(cube(body=None, key=7))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 0.2)
    assert simulation.scene.local[:3, :3].tolist() == [[0, 0, 0], list(ON_TABLE), list(RAISED)]


def test_a_thing_that_others_left_on_ground_that_loads_late_is_put_back_there():
    simulation = visit(TABLE, cube())
    tell(simulation, Move(1, MoveState.RESTING, (2, 0.1, -2)))
    run(simulation, 1)
    simulation.publisher.put(structs.replace(FLOOR, key=7))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 0.5)
    assert simulation.scene.position(1) == pytest.approx((2, 0.1, -2), abs=0.01)
