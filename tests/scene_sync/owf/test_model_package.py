"""A room that serves a model on its own."""

import aiohttp
import pytest

from tests.cache.kit import plain_image
from tests.scene_sync.owf.kit import LIMITS, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.base.maths import rotate
from worldbridge.base.model_axes import ModelAxes
from worldbridge.scene_sync.owf.server import Server

OBJ = "mtllib a.mtl\nusemtl skin\nv 0 0 0\nv 2000 0 0\nv 0 0 {}\nvt 0 0\nf 1/1 2/1 3/1\n"


@asynchronous
async def test_a_served_model_brings_its_own_files_and_no_others_and_saves_arrive(tmp_path):
    (tmp_path / "maps").mkdir()
    (path := tmp_path / "my part.obj").write_text(OBJ.format(4000))
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd maps/skin.png\n")
    (tmp_path / "maps/skin.png").write_bytes(plain_image("red", (4, 4)))
    for other in ("notes.txt", "b.mtl", "maps/other.png"):
        (tmp_path / other).write_text("private")
    server = Server(path, LIMITS, axes=ModelAxes("mm", "z"))
    async with (
        server.listening("127.0.0.1", 0) as (host, port),
        visiting(f"ws://{host}:{port}") as visit,
        aiohttp.ClientSession() as http,
    ):
        model = visit.entities["my part"]
        assert model.scale == (0.001,) * 3
        assert rotate(model.rotation, (0, 0, 1)) == pytest.approx((0, 1, 0))
        assert visit.session.publisher.info.camera.position[1] == pytest.approx(2)

        async def served(*names):
            folder = visit.entities["my part"].geometry.asset.url.rpartition("/")[0]
            return [name for name in names if (await http.get(f"{folder}/{name}")).ok]

        own = ["my part.obj", "a.mtl", "maps/skin.png"]
        assert await served(*own, "notes.txt", "b.mtl", "maps/other.png", "maps") == own

        path.write_text(OBJ.format(8000))
        await visit.until(lambda: visit.entities["my part"] != model)
        url = visit.entities["my part"].geometry.asset.url
        assert await (await http.get(url)).text() == OBJ.format(8000)
        (tmp_path / "maps/skin.png").write_bytes(plain_image("blue", (4, 4)))
        await visit.until(lambda: visit.entities["my part"].geometry.asset.url != url)
        assert visit.warnings == []


@asynchronous
async def test_a_guest_gets_the_last_whole_version_while_a_save_is_under_way(tmp_path):
    (path := tmp_path / "live.obj").write_text(OBJ.format(1))
    (tmp_path / "a.mtl").write_text("newmtl skin\n")
    async with (
        Server(path, LIMITS).listening("127.0.0.1", 0) as (host, port),
        visiting(f"ws://{host}:{port}") as visit,
        aiohttp.ClientSession() as http,
    ):
        url = visit.entities["live"].geometry.asset.url
        path.write_text(OBJ[:30])
        (tmp_path / "a.mtl").write_text("new")
        assert await (await http.get(url)).text() == OBJ.format(1)
        assert await (await http.get(url.replace("live.obj", "a.mtl"))).text() == "newmtl skin\n"
