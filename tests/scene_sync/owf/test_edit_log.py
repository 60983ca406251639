"""A package's log of edits, however long."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worldbridge.base.errors import LimitError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.edit_log import replay_log


def spawn(id_, parent=None):
    return {"SpawnEntity": {"entity": {"id": id_, "parent": parent}}}


def log_of(*ops):
    return "".join(json.dumps({"ops": [op]}) + "\n" for op in ops).encode()


def replayed(log, head=None, **limits):
    document = WorldDocument({}, [], Limits(**limits))
    replay_log(document, log, head, pytest.fail)
    return document.entities


def test_too_many_lines_are_refused_by_name():
    assert replayed(b"{}\n" * 9, log_lines=9) == {}
    with pytest.raises(LimitError, match=r"10 lines.*limits\.log_lines"):
        replayed(b"{}\n" * 9 + b"{}", log_lines=9)


@pytest.mark.parametrize("spelling", [b"SpawnEntity", rb"\u0053pawnEntity"])
def test_too_many_entities_are_refused_before_any_is_made(spelling):
    log = log_of(spawn(1), spawn(2), {"DeleteEntity": {"id": 1}}, {"Batch": {"ops": [spawn(3)]}})
    log = (log + log_of(spawn(4))).replace(b"SpawnEntity", spelling)
    document = WorldDocument({}, [], Limits(entities=2))
    with pytest.raises(LimitError, match=r"3 entities.*limits\.entities"):
        replay_log(document, log, None, pytest.fail)
    assert document.entities == {}


def test_entities_that_went_with_their_parent_do_not_count():
    hang = {"ModifyEntity": {"id": 3, "patch": {"parent": 2}}}
    cycle = log_of(spawn(1), spawn(2, 1), spawn(3), hang, {"DeleteEntity": {"id": 1}})
    assert list(replayed(cycle + log_of(*map(spawn, (4, 5, 6))), entities=3)) == [4, 5, 6]


def test_many_edits_of_one_entity_take_little_more_memory_than_their_text():
    edits = ({"ModifyEntity": {"id": 1, "patch": {"n": n}}} for n in range(10_000))
    log = log_of(spawn(1), *edits)
    replayed(log_of(spawn(1)))  # so that its imports are not measured
    tracemalloc.start()
    try:
        assert replayed(log)[1]["n"] == 9999
        assert tracemalloc.get_traced_memory()[1] < 6 * len(log)
    finally:
        tracemalloc.stop()


NAMES = st.sampled_from([None, *"abcd"])


@given(st.lists(st.tuples(NAMES, NAMES), max_size=8), NAMES)
def test_only_the_entries_that_lead_to_the_head_are_applied(links, head):
    lines = {id_: line for line, (id_, _) in enumerate(links) if id_}
    line, path = lines.get(head, len(links) - 1), []
    while line >= 0:
        path.insert(0, line)
        line = min(lines.get(links[line][1], line - 1), line - 1)
    entries = ({"id": a, "parent": b, "ops": [spawn(n)]} for n, (a, b) in enumerate(links))
    log = "\n[]\n".join(map(json.dumps, entries)) + '\n{"ops": [{"Spa'
    assert list(replayed(log.encode(), head)) == path
