"""Which entities can be taken, and what a domain and its other visitors learn when one is."""

import json
import math
import random
import uuid
from itertools import pairwise

import pytest

from tests.bridge.core.grab.handling import hand
from tests.scene_sync.overte.domain.editing import NOBODY
from tests.scene_sync.overte.domain.network import Loopback, Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import EXPORTS, Opened, Visiting, entity, exported, id_of
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.components.entity import Viewpoint, WorldInfo
from worldbridge.scene_sync.components.physics import Grabbable
from worldbridge.scene_sync.overte import local_layer
from worldbridge.scene_sync.overte.grab.edits import EditSender, write_edit
from worldbridge.scene_sync.overte.grab.handler import EditingHandler
from worldbridge.scene_sync.overte.legacy import upgraded
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.translate import key_of
from worldbridge.scene_sync.overte.wire import PacketError
from worldbridge.scene_sync.source.messages import OwnMoves, Refused, Released, Rested, Taken
from worldbridge.scene_sync.source.moves import Move, MoveState, pack_moves

HELD, FREE, RESTING = MoveState
START, RAISED = (0, 0.125, -1), (0, 1.5, -1)
FALLS = {"dynamic": True, "gravity": [0, -9.75, 0]}
FLOOR = entity("floor", position=[0, -0.5, 0], dimensions=[60, 1, 60])
RAW = uuid.UUID(id_of("cube")).bytes
KEY = key_of(RAW)


def cube(**properties):
    return entity("cube", **{"position": list(START), "dimensions": [0.25] * 3} | properties)


class Mover(Caller):
    def __init__(self, domain):
        super().__init__(domain, editing=True)
        self.join()

    def tell(self, kind, state, position, seconds=0.3, **motion):
        move = Move(KEY, state, position, **motion)
        self.session.receive(OwnMoves(pack_moves([move])) if kind is OwnMoves else kind(move))
        self.network.run(seconds)

    @property
    def sees(self):
        return pytest.approx(self.world["cube"].position, abs=1e-3)


def two_visitors(*entities, protocol=154, loss=0.0, seed=0):
    domain = Domain(Simulated(loss, seed), entities or [cube()], protocol)
    return domain, Mover(domain), Mover(domain)


def stored(domain, name="cube"):
    return domain.entities[id_of(name)]


def edits(domain):
    return domain.entity_server.editing.log


def encloses(box, point):
    return all(low < x < low + box[3] for low, x in zip(box, point, strict=False))


@pytest.mark.parametrize(
    "change",
    [
        {"locked": True},
        {"grab": {"grabbable": False}},
        {"cloneable": True},
        {"dimensions": [5, 0.1, 5]},
        {"type": "Zone"},
    ],
)
def test_what_is_fixed_is_not_offered_and_is_refused_without_an_edit(change):
    assert Opened(cube())["cube"].grabbable == Grabbable()
    domain, ann, _ = two_visitors(cube(**change))
    assert ann.world["cube"].grabbable is None
    ann.tell(Taken, HELD, RAISED)
    assert ann.said(Refused) == [Refused(KEY)]
    assert not edits(domain)


def test_a_child_is_taken_with_its_parent_only_if_both_are_grabbable():
    child = {"parentID": id_of("cube")}
    world = Opened(
        entity("lid", **child),
        entity("loose", grab={"grabDelegateToParent": False}, **child),
        entity("fixed", grab={"grabbable": False}, **child),
    )
    world.put(cube())
    marks = [world[name].grabbable for name in ("lid", "loose", "fixed")]
    assert marks == [None, Grabbable(), Grabbable(allowed=False)]
    world.put(cube(locked=True))
    assert world["lid"].grabbable == Grabbable()


@pytest.mark.parametrize(
    ("version", "data", "grabbable"),
    [
        (93, '{"grabbableKey": {"grabbable": false}}', False),
        (94, '{"grabbableKey": {"grabbable": false}}', True),
        (87, '{"grabbableKey": {"cloneable": true}}', False),
        *((69, odd, True) for odd in ('{"grabbableKey": [1]}', "[", "[]", None)),
    ],
)
def test_an_old_export_says_so_in_its_user_data(version, data, grabbable):
    assert bool(Opened(*upgraded([cube(userData=data)], version))["cube"].grabbable) == grabbable


@pytest.mark.parametrize("name", EXPORTS)
def test_no_scenery_of_a_real_world_can_be_taken(shared, name):
    marks = [e.grabbable for e in Opened(*exported(shared, name)).publisher.entities.values()]
    assert len(marks) == EXPORTS[name]
    assert Grabbable() not in marks


def test_only_an_export_simulates_what_nobody_has_taken():
    assert Opened(cube(**FALLS))["cube"].body.kind == "static"
    assert Opened(cube(**FALLS, locked=True), simulates=True)["cube"].body.kind == "static"
    body = Opened(cube(**FALLS), simulates=True)["cube"].body
    assert (body.kind, body.mass, body.gravity_scale) == ("dynamic", 15.625, 9.75 / 9.81)


def test_our_edits_are_those_of_the_stock_client(shared):
    cases = json.loads((shared / "overte/captures/people.json").read_text())["cases"]
    cases = [c for c in cases if (c["packet"], c["origin"]) == ("EntityEdit", "stock-client")]
    assert len(cases) >= 2
    sent = []
    for case in cases:
        (edit,), sent_at = case["decoded"]["edits"], case["decoded"]["sentAt"]
        values, identity = dict(edit["properties"]), uuid.UUID(edit["id"]).bytes
        values["lastEditedBy"] = uuid.UUID(values["lastEditedBy"]).bytes
        record = write_edit(protocols()[-1], identity, edit["type"], values, edit["lastEdited"])
        EditSender(lambda _, payload: sent.append(payload)).send([record], sent_at)
    assert sent == [bytes.fromhex(c["hex"])[c["payload_offset"] :] for c in cases]


@pytest.mark.parametrize("protocol", [133, 147, 154])
def test_another_visitor_sees_it_carried_thrown_and_at_rest(protocol):
    domain, ann, bob = two_visitors(cube(**FALLS), protocol=protocol)
    ann.tell(Taken, HELD, START)
    ann.tell(OwnMoves, HELD, RAISED, rotation=(turn := maths.from_yaw_pitch(1.0)))
    assert (ann.sees, ann.world["cube"].body.kind) == (START, "dynamic")
    assert (bob.sees, bob.world["cube"].grabbable) == (RAISED, None)
    assert bob.world["cube"].rotation == pytest.approx(turn, abs=1e-3)
    bob.tell(Taken, HELD, RAISED)
    assert bob.said(Refused)

    ann.tell(Released, FREE, RAISED, 0.04, velocity=(3, 2, 0))
    assert stored(domain)["simulationOwner"][16] == 127
    domain.network.run(0.2, lambda: bob.world["cube"].motion)
    motion = bob.world["cube"].motion
    assert (motion.velocity, motion.acceleration) == ((3, 2, 0), (0, -9.75, 0))

    ann.tell(Rested, RESTING, end := (9, 0.125, -1), 1.5)
    for visitor in (ann, bob):
        seen = visitor.world["cube"]
        assert (visitor.sees, seen.motion, seen.body.kind) == (end, None, "static")
        assert seen.grabbable == Grabbable()
    assert stored(domain)["simulationOwner"] == NOBODY
    assert encloses(stored(domain)["queryAACube"], end)
    assert not (ann.said(Refused) or ann.things.by_key or domain.faults)


def test_a_real_throw_lands_where_another_visitor_sees_it():
    domain, ann, bob = two_visitors(FLOOR, cube(**FALLS))
    ann.world.publisher.describe(WorldInfo(spawn=Viewpoint((0, 1.7, 0))))
    simulation = Simulation(scene := ann.world.scene())
    simulation.spawn()
    for kind in (Taken, OwnMoves, Released, Rested):
        simulation.subscribe(kind, ann.session.receive)
    path = [(START, 0)] * 10 + [(START, 1)] * 10
    path += [(maths.mix(START, (1, 1.2, -1), n / 20), n < 20) for n in range(1, 21)]
    for position, squeeze in path + [(RAISED, 0)] * 250:
        simulation.advance(0.02, Input(right=hand(position, float(squeeze))))
        domain.network.run(0.01)
        sync(ann.world.publisher, scene)
    x, y, _ = landed = scene.position(scene.slots[KEY])
    assert (x > 2, y, bob.sees) == (True, pytest.approx(0.125, abs=0.02), landed)
    assert stored(domain)["simulationOwner"] == NOBODY
    assert len(edits(domain)) < 50
    assert not (ann.said(Refused) or domain.faults)


def test_a_child_moves_in_its_parents_frame_and_cubes_follow_in_the_worlds():
    shelf = entity("shelf", locked=True, position=[100, 0, 0], rotation=[0, 1, 0, 0])
    lid = entity("lid", parentID=id_of("cube"), position=[2, 0, 0])
    domain, ann, bob = two_visitors(shelf, cube(parentID=id_of("shelf")), lid)
    ann.tell(Taken, HELD, START)
    ann.tell(OwnMoves, HELD, (10, 0, 0))
    assert bob.sees == (10, 0, 0)
    assert encloses(stored(domain)["queryAACube"], (90, 0, 0))
    assert encloses(stored(domain, "lid")["queryAACube"], (88, 0, 0))


def test_it_is_sent_only_when_others_would_be_wrong_or_ownership_would_lapse():
    domain, ann, _ = two_visitors(cube(damping=0))
    ann.tell(Taken, HELD, START, 12)
    assert (len(edits(domain)), stored(domain)["simulationOwner"][16]) == (2, 128)
    for n in range(50):
        ann.tell(OwnMoves, HELD, (n * 0.02, 1, 0), 0.01, velocity=(1, 0, 0))
    assert len(edits(domain)) == 3
    for n in range(50):
        ann.tell(OwnMoves, HELD, (n % 7, 1, 0), 0.01)
    assert 0.05 <= min(b[0] - a[0] for a, b in pairwise(edits(domain))) < 0.1


@pytest.mark.parametrize("cause", ["filter", "lock", "higher bid", "silence", "restart"])
def test_a_refused_thing_goes_back_to_where_the_server_has_it(cause):
    domain, ann, bob = two_visitors()
    if cause == "filter":
        domain.entity_server.editing.filter = lambda values: None
    elif cause == "lock":
        domain.put(cube(locked=True))
    elif cause == "higher bid":
        domain.put(cube(simulationOwner=b"x" * 16 + b"\xff"))
    else:
        domain.network.blocked = lambda datagram: datagram[4:5] == bytes([78])
    ann.tell(Taken, HELD, RAISED)
    if cause == "restart":
        domain.restart_entity_server()
    domain.network.run(2 if cause in ("filter", "silence") else 0.3)
    assert ann.said(Refused) == [Refused(KEY)]
    assert (ann.sees, bob.sees) == (START, START)
    assert ann.world.store.items[RAW].values["position"] == START
    assert len(edits(domain)) <= 11


def test_a_thrown_thing_can_be_caught():
    domain, ann, bob = two_visitors(cube(**FALLS))
    ann.tell(Taken, HELD, START)
    ann.tell(Released, FREE, RAISED, velocity=(1, 0, 0))
    bob.tell(Taken, HELD, (1, 1, 1))
    assert (ann.said(Refused), bob.said(Refused)) == ([Refused(KEY)], [])
    assert (ann.sees, ann.world["cube"].body.kind) == ((1, 1, 1), "static")
    assert not domain.faults


def test_leaving_stops_it_where_it_is():
    domain, ann, bob = two_visitors()
    ann.tell(Taken, HELD, RAISED, velocity=(1, 0, 0))
    ann.client.disconnect()
    ann.client.outbox.pop()  # without the farewell, which would free it too
    domain.network.run(0.2)
    assert (bob.sees, bob.world["cube"].motion) == (RAISED, None)
    assert stored(domain)["simulationOwner"] == NOBODY


@pytest.mark.parametrize("edit", [None, {"position": RAISED}, {"grab.grabbable": True}])
def test_what_a_script_added_or_made_movable_moves_here_only(edit):
    domain, ann, _ = two_visitors(cube(grab={"grabbable": "position" in edit}) if edit else FLOOR)
    if not edit:
        local_layer.add(ann.world.store, RAW, "Box", 0.0)
    local_layer.edit(ann.world.store, RAW, edit or {"name": "cube"})
    ann.world.store.publish()
    ann.tell(Taken, HELD, START)
    ann.tell(Rested, RESTING, (1, 2, 3))
    assert (ann.sees, edits(domain), ann.said(Refused)) == ((1, 2, 3), [], [])


def test_a_lost_edit_is_made_good_by_a_new_one():
    domain, ann, bob = two_visitors()
    ann.tell(Taken, HELD, START)
    domain.network.blocked = lambda datagram: datagram[4:5] == bytes([78])
    ann.tell(OwnMoves, HELD, (0, 0, 7))
    domain.network.blocked = lambda datagram: False
    ann.tell(OwnMoves, HELD, RAISED, 1.5)
    assert bob.sees == RAISED
    assert [values["position"] for *_, values in edits(domain)[1:]] == [list(RAISED)] * 2
    assert not any(domain.entity_server.editing.missing.values())


@pytest.mark.parametrize("seed", range(6))
def test_all_agree_after_any_moves_and_nacks_on_a_bad_network(seed):
    domain, *visitors = two_visitors(cube(**FALLS), loss=0.1, seed=seed)
    chance = random.Random(seed)
    steps = [(Taken, HELD), (OwnMoves, HELD), (Released, FREE), (OwnMoves, FREE), (Rested, RESTING)]
    for _ in range(60):
        visitor, x = chance.choice(visitors), chance.choice([chance.random(), 1e11, math.nan])
        visitor.tell(*chance.choice(steps), (chance.random(), 1, 0), 0.05, velocity=(x, 0, 0))
        junk, before = chance.randbytes(chance.randrange(1400)), len(visitor.client.outbox)
        try:
            visitor.client.handler(EditingHandler).receive(Kind.EDIT_NACK, junk)
        except PacketError:
            assert len(junk) % 2
        assert len(visitor.client.outbox) - before <= 64
    for visitor in visitors:
        visitor.tell(Rested, RESTING, RAISED)
    domain.network.run(13)
    assert stored(domain)["simulationOwner"] == NOBODY
    assert [visitor.sees for visitor in visitors] == [tuple(stored(domain)["position"])] * 2
    assert not (any(visitor.things.by_key for visitor in visitors) or domain.faults)


def test_the_sources_own_process_tells_the_domain():
    with Loopback() as network:
        domain = Domain(network, [cube()])
        with Visiting(domain.url) as visit:
            assert visit.settle().state == "live"
            visit.link.send(Taken(Move(KEY, HELD, START)))
            visit.link.send(Rested(Move(KEY, RESTING, RAISED)))
            visit.until(lambda: stored(domain)["position"] == list(RAISED))
        assert not domain.faults
