"""Scripts' entities in the product's own source process, on the wall clock."""

from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.scripting.harness import on_preload
from tests.scene_sync.overte.worlds import Visiting, entity


def test_in_a_domain_additions_follow_the_server_and_never_reach_it():
    code = """
        const floor = Entities.addEntity({type: "Box", name: "floor"}, "domain");
        Script.setInterval(() => {
            const {description} = Entities.getEntityProperties(id, "description");
            Entities.editEntity(floor, {name: description});
        }, 50);"""
    builder = entity("builder", script=on_preload(code), description="first")
    network = Loopback()
    domain = Domain(network, [builder])
    with network, Visiting(domain.url) as visit:
        visit.until(lambda: visit.names == {"builder", "first"})
        with network.lock:
            domain.put(builder | {"description": "second"})
        visit.until(lambda: visit.names == {"builder", "second"})
    assert list(domain.entities) == [builder["id"]] and not domain.faults
