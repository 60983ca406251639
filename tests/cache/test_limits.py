"""Bad files, through the real workers under a tight memory and time cap."""

import gzip
import random
import struct
import zipfile
import zlib

import pytest

from tests.cache.kit import Gltf, plain_image, running, settled
from worldbridge.base.errors import LimitError
from worldbridge.cache.disk.archive import Archive
from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Access, Limits
from worldbridge.cache.types.model import Model

TIGHT = Access(limits=Limits(worker_megabytes=400, worker_seconds=30, download_bytes=50_000_000))


def declaring(count, **primitive):
    file = Gltf()
    points = file.add("accessors", count=count, type="VEC3", componentType=5126)
    return file.show(attributes={"POSITION": points}, **primitive)


def with_image(data):
    file = Gltf()
    return file.show(material=file.add("materials", emissiveTexture=file.texture(data))).glb()


def png_declaring(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    small = plain_image("red")
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def bombs():
    copied = declaring(3_000_000)
    copied.root["nodes"] *= 21
    instanced = Gltf().show()
    places = instanced.add("accessors", count=2**31, type="VEC3", componentType=5126)
    instanced.root["nodes"][0]["extensions"] = {
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}
    }
    deep = Gltf(nodes=[{"children": [index + 1]} for index in range(300)]).show()
    doubling = Gltf(
        nodes=[{"children": [index + 1, index + 2]} for index in range(60)] + [{}]
    ).show()
    array = b"d" + struct.pack("<III", 2**31, 1, 0)
    fbx = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<IIIIB", 7400, 54, 1, 13, 1) + b"V" + array
    return {
        "declared": (declaring(2**31).glb(), "limits.triangles"),
        "strip": (declaring(21_000_000, mode=5).glb(), "limits.triangles"),
        "copied": (copied.glb(), "limits.triangles"),
        "instanced": (instanced.glb(), "limits.triangles"),
        "deep": (deep.glb(), "limits.depth"),
        "doubling": (doubling.glb(), "two parents"),
        "cycle": (Gltf(nodes=[{"children": [1]}, {"children": [0]}]).glb(), "cycle"),
        "buffer": (Gltf(buffers=[{"byteLength": 2**40}]).glb(), "limits.download_bytes"),
        "png": (with_image(png_declaring(16_385)), "limits.texture_side"),
        "ktx2": (
            with_image(b"\xabKTX 20\xbb\r\n\x1a\n" + struct.pack("<4I", 0, 1, 2**20, 4)),
            "limits.texture_side",
        ),
        "memory": (with_image(png_declaring(16_384)), "limits.worker_megabytes"),
        "gzip": (gzip.compress(bytes(60_000_000), 1), "limits.download_bytes"),
        "fbx": (fbx, "limits.download_bytes"),
        "ply": (
            b"ply\nformat ascii 1.0\nelement face 99999999999\nend_header\n",
            "limits.triangles",
        ),
        "stl": (b"solid".ljust(80) + struct.pack("<I", 2**31) + bytes(50), "limits.triangles"),
        "escape": (Gltf(buffers=[{"byteLength": 36, "uri": "../secret"}]).show().glb(), "outside"),
        "absolute": (
            Gltf(buffers=[{"byteLength": 36, "uri": "file:///secret"}]).show().glb(),
            "outside",
        ),
    }


def hollow_files():
    """Each is within every other limit, and holds almost none of what it declares."""

    def blank(file, count, kind="VEC3", component=5126, **more):
        return file.add("accessors", count=count, type=kind, componentType=component, **more)

    files = {name: Gltf() for name in ("sparse", "indices", "copies", "morphs", "keys")}
    one = {"bufferView": files["sparse"].view(bytes(12)), "componentType": 5121}
    points = blank(files["sparse"], 3_000_000, sparse={"count": 1, "indices": one, "values": one})
    files["sparse"].show(attributes={"POSITION": points})
    files["indices"].show(indices=blank(files["indices"], 3_000_000, "SCALAR", 5125))
    columns = {"attributes": {"SCALE": blank(files["copies"], 50_000)}}
    files["copies"].show([(0, 0, 0)] * 30).root["nodes"][0]["extensions"] = {
        "EXT_mesh_gpu_instancing": columns
    }
    files["morphs"].show([(0, 0, 0)] * 900, targets=[{}] * 9000)
    files["keys"].show(targets=[{}])
    for name, count in (("morphs", 2), ("keys", 3_000_000)):
        keys = blank(files[name], count, "SCALAR")
        channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
        files[name].add(
            "animations", samplers=[{"input": keys, "output": keys}], channels=[channel]
        )
    files["nodes"] = declaring(30_000)
    files["nodes"].root["nodes"] *= 500
    return files | {"positions": declaring(3_000_000)}


@pytest.mark.parametrize("name", hollow_files())
def test_a_size_that_is_only_declared_is_refused(name):
    with pytest.raises(LimitError, match=r"does not hold.*limits\.triangles"):
        hollow_files()[name].load()


def test_a_clip_of_two_keys_is_small_however_long_it_lasts():
    file = Gltf().show()
    keys = {"input": file.accessor([0, 1e9]), "output": file.accessor([(1, 1, 1), (2, 2, 2)])}
    channel = {"sampler": 0, "target": {"node": 0, "path": "scale"}}
    file.add("animations", samplers=[keys], channels=[channel])
    assert file.load().clips[0].palette.nbytes < 4 << 20


def test_blank_attributes_and_morph_targets_of_a_real_mesh_are_read():
    file = Gltf()
    zeros = file.add("accessors", count=90_000, type="VEC3", componentType=5126)
    file.show([(0, 0, 0)] * 90_000, {"NORMAL": zeros}, targets=[{"POSITION": zeros}] * 30)
    file.root["meshes"][0]["weights"] = [1] * 30
    assert file.load().triangles == 30_000
    file.root["accessors"][zeros]["count"] = 80_000_000
    with pytest.raises(AssetError, match="NORMAL has 80000000 values"):
        file.load()


def written(folder, files):
    for name, data in files.items():
        (folder / str(name)).write_bytes(data)
    return [folder / str(name) for name in files]


def test_each_bomb_is_refused_by_name_and_costs_only_itself(tmp_path):
    cases = bombs()
    files = {name: data for name, (data, _) in cases.items()} | {"good": Gltf().show().glb()}
    with running(tmp_path, TIGHT) as assets:
        *reasons, good = settled(assets, *written(tmp_path, files))
    wrong = {
        name: reason
        for name, reason in zip(cases, reasons, strict=True)
        if cases[name][1] not in str(reason)
    }
    assert not wrong and good.triangles == 1


def test_a_zip_that_unpacks_to_too_much_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name in "ab":
            file.writestr(name, bytes(600))
    with pytest.raises(LimitError, match=r"limits\.download_bytes"):
        Archive(tmp_path / "a.zip", Limits(download_bytes=1000))


def test_randomly_damaged_files_give_a_sound_model_or_one_line(tmp_path, request):
    chance, files = random.Random(1), {}
    models = request.path.parent / "formats/models"
    samples = [path.read_bytes() for path in sorted(models.glob("*.gl*"))]
    for number in range(150):
        data = bytearray(samples[number % len(samples)])
        digits = [at for at, byte in enumerate(data) if byte in b"0123456789"]
        for at in chance.sample(digits, 2):
            data[at] = chance.choice(b"0123456789")
        files[number] = data
    with running(tmp_path, TIGHT) as assets:
        results = settled(assets, *written(tmp_path, files))
    models = [result for result in results if isinstance(result, Model)]
    assert 10 < len(models) < 140
    for model in models:
        assert abs(model.bounds).max() < 1e30
        assert all(mesh.indices.max() < len(mesh.vertices) for mesh in model.meshes)
    assert not [r for r in results if isinstance(r, str) and ("\n" in r or "worker_seconds" in r)]
