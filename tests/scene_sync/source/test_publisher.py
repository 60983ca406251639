"""The order in which a source's messages, changes and `complete` reach the world."""

from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import Entity, Peer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.messages import ConnectionStatus, Peers, Warned
from worldbridge.scene_sync.source.publisher import Publisher


def row_of(count, x=0):
    return [Entity(key=key, position=(x, 0, 0)) for key in range(count)]


def drained(publisher, cost_limit):
    deltas = []
    while publisher.pending:
        deltas.append(publisher.cut(cost_limit))
    return deltas


def test_a_message_replaces_an_unsent_one_with_its_key_and_the_rest_keep_their_order():
    publisher, guest = Publisher(Limits()), Peers((Peer(1, "guest", (0, 0, 0)),))
    for message in (Peers(()), Warned("a"), Warned("b"), Warned("a"), guest, Warned("c")):
        publisher.emit(message)
    expected = [Warned("a"), Warned("b"), Warned("a"), guest, Warned("c")]
    assert drained(publisher, 1) == [Delta(messages=expected)]


def test_a_world_arrives_whole_though_it_changes_faster_than_deltas_drain():
    publisher, scene = Publisher(Limits()), Scene()
    for step in range(30):
        publisher.replace(row_of(100, x=step))
        scene.apply(delta := publisher.cut(25))
        if delta.complete:
            break
    assert (scene.complete, len(scene), delta.messages) == (True, 100, [ConnectionStatus("live")])
    assert publisher.pending


def test_a_report_overtakes_queued_changes_and_holds_until_the_next_complete():
    publisher = Publisher(Limits())
    publisher.replace(row_of(100))
    publisher.report(ConnectionStatus("reconnecting"))
    first, *_, last = drained(publisher, 25)
    assert (first.messages, last.complete, last.messages) == (
        [ConnectionStatus("reconnecting")],
        True,
        [],
    )
    publisher.complete()
    assert publisher.cut().messages == [ConnectionStatus("live")]


def test_a_complete_while_an_earlier_one_drains_is_sent_too():
    publisher = Publisher(Limits())
    publisher.replace(row_of(100))
    publisher.cut(25)
    publisher.replace(row_of(200))
    assert [delta.complete for delta in drained(publisher, 25)].count(True) == 2


def test_nothing_replaces_a_failure():
    publisher = Publisher(Limits())
    publisher.report(ConnectionStatus("failed", "no"))
    publisher.report(ConnectionStatus("connecting"))
    publisher.complete()
    assert publisher.cut().messages == [ConnectionStatus("failed", "no")]
