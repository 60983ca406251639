"""Bad files, through the real workers under a tight memory and time cap."""

import gzip
import random
import struct
import zipfile
import zlib

import pytest

from tests.cache.kit import Gltf, plain_image, running, settled
from worldbridge.cache.archive import Archive
from worldbridge.cache.errors import LimitError
from worldbridge.cache.model import Model
from worldbridge.cache.settings import Access, Limits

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
    samples = [path.read_bytes() for path in sorted(request.path.with_name("models").glob("*.gl*"))]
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
