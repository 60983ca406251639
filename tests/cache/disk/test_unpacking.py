"""Packed files and JSON are measured before they take memory, and many files cost linear work."""

import gzip
import json
import random
import struct
import tracemalloc
import zipfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import DracoPy
import numpy as np
import pytest

from tests.cache.kit import load_bytes
from tests.scene_sync.overte.worlds import Visiting
from worldbridge.base.errors import LimitError
from worldbridge.cache import json_size
from worldbridge.cache.disk import archive
from worldbridge.cache.disk.archive import Archive, gunzipped
from worldbridge.cache.errors import DamagedError
from worldbridge.cache.formats import draco, text_size
from worldbridge.cache.json_size import JsonMeter, check_json
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.local.file_watcher import FileWatcher
from worldbridge.scene_sync.overte import recording

FBX = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400)
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


@contextmanager
def within_megabytes(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most << 20
    finally:
        tracemalloc.stop()


def repeated(head, piece, megabytes, tail):
    """A gzip file of many members, which takes no time to make."""
    middle = gzip.compress(piece * ((1 << 20) // len(piece)))
    return gzip.compress(head) + middle * megabytes + gzip.compress(tail)


def zipped(path, method, files):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in files.items():
            file.writestr(name, data)
    return path


def refusal(path, limits=None):
    with Visiting(path, limits=limits) as visit:
        status = visit.settle()
    assert status.state == "failed"
    return status.reason


@pytest.mark.parametrize(
    ("head", "tail", "limit"),
    [
        (b'{"entities":[', b"{}]}", "limits.entities"),
        (b'{"Entities":[{"userData":"', b'"}]}', "limits.json_values"),
    ],
)
def test_a_small_gzip_of_endless_json_is_refused_by_name(tmp_path, head, tail, limit):
    (path := tmp_path / "world.json.gz").write_bytes(repeated(head, b"{},", 290, tail))
    assert limit in refusal(path, Limits(process_megabytes=500))


@pytest.mark.parametrize("name", ["a.json", "a.world/manifest.json", "a.zip"])
def test_entities_are_counted_before_they_are_parsed_however_they_come(tmp_path, name):
    text = b'{"entities":[' + b"{}," * 8_000_000 + b"{}]}"
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    if name == "a.zip":
        zipped(path, zipfile.ZIP_DEFLATED, {"manifest.json": text})
    else:
        path.write_bytes(text)
    assert "limits.entities" in refusal(path, Limits(process_megabytes=400))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_longest_list_is_counted_exactly_wherever_the_blocks_end(monkeypatch, encoding):
    monkeypatch.setattr(json_size, "_SHORT_LIST", 0)
    chance = random.Random(1)

    def words():
        return "".join(chance.choices('"\\,[]{}a', k=chance.randrange(6)))

    def measure(text, most):
        meter, step = JsonMeter(Limits(entities=most)), chance.randrange(1, 40)
        for start in range(0, len(text), step):
            meter.feed(text[start : start + step])

    for _ in range(30):
        count = chance.randrange(4, 9)
        listed = [{words(): [words(), 1] * 6, "b": words()} for _ in range(count)]
        text = json.dumps({"a": [1, 2, 3], "list": listed, "z": words()}).encode(encoding)
        measure(text, count)
        with pytest.raises(LimitError, match=f"{count} entities"):
            measure(text, count - 1)


def test_a_world_of_as_many_entities_as_the_limit_passes():
    entity = b'{"id":1,"name":"a, b","transform":{"position":[1,2,3]},"shape":{"Sphere":{}}}'
    check_json(b'{"version":3,"entities":[' + b",".join([entity] * 10**6) + b"]}", Limits())


def test_what_is_large_is_measured_before_it_is_kept(monkeypatch):
    monkeypatch.setattr(archive, "_MOST_UNMEASURED", 2 << 20)
    data = repeated(b"head", b"a", 40, b"tail")
    with within_megabytes(10), pytest.raises(LimitError, match=r"limits\.download_bytes"):
        gunzipped(data, Limits(download_bytes=39 << 20))
    assert gunzipped(data, Limits()) == gzip.decompress(data)


@pytest.mark.parametrize("method", METHODS)
def test_each_compression_method_is_read_and_its_damage_is_named(tmp_path, method):
    chance = random.Random(method)
    files = {"manifest.json": bytes(chance.choices(b"abc", k=3000)), "empty": b"", "one": b"1"}
    path = zipped(tmp_path / "a.zip", method, files)
    assert {name: Archive(path, Limits()).read(name) for name in files} == files
    whole = path.read_bytes()
    for place in (47, *chance.sample(range(53, 500), 20)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        with pytest.raises((DamagedError, LimitError), match="the zip file is damaged"):
            Archive(path, Limits()).read("manifest.json")
    if method == zipfile.ZIP_LZMA:
        assert "the zip file is damaged" in refusal(path)


@pytest.mark.parametrize("method", METHODS)
def test_a_member_that_is_larger_than_it_declares_is_not_unpacked(tmp_path, method):
    path = zipped(tmp_path / "a.zip", method, {"manifest.json": bytes(12 << 20)})
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(data)
    with within_megabytes(2), pytest.raises(LimitError, match=r"100 bytes.*download_bytes"):
        Archive(path, Limits(zip_files=10**6)).read("manifest.json")


def test_a_zip_is_listed_once_and_only_if_it_has_few_enough_files(tmp_path, monkeypatch):
    files = {str(number): b"%d" % number for number in range(200)}
    path = zipped(tmp_path / "a.zip", zipfile.ZIP_DEFLATED, files)
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda path: opened.append(path) or real(path))
    with pytest.raises(LimitError, match=r"200 files.*limits\.zip_files"):
        Archive(path, Limits(zip_files=199))
    package = Archive(path, Limits(zip_files=200))
    assert {name: package.read(name) for name in files} == files
    assert opened == [path]


def test_a_folder_of_models_is_not_listed_again_for_each(tmp_path, monkeypatch):
    for number in range(200):
        (tmp_path / f"{number}.gltf").write_text("a model, saved whole")
        (tmp_path / f"{number}.bin").touch()
    listed, real = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: listed.append(path) or real(path))
    monkeypatch.setattr(urls, "_CLOCK_TICK_NS", 0)
    watch = FileWatcher()
    assert all(watch.version(tmp_path, f"{number}.GLTF") for number in range(200))
    assert len(listed) == 2


def test_fbx_arrays_are_added_up_before_any_is_unpacked():
    packed = zlib.compress(bytes(8 << 20))
    array = b"d" + struct.pack("<III", 1 << 20, 1, len(packed)) + packed
    head = struct.pack("<IIIIB", 7400, 41 + 5 * len(array), 5, 5 * len(array), 1)
    data = b"Kaydara FBX Binary  \0\x1a\0" + head + b"V" + array * 5
    with within_megabytes(16), pytest.raises(LimitError, match=r"limits\.download_bytes"):
        load_bytes(data, Limits(download_bytes=39 << 20))


def ply(element, corners):
    lines = ["ply", "format binary_little_endian 1.0", "element vertex 1"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element {element} 1", "property list uint uchar vertex_indices", "end_header\n"]
    return "\n".join(lines).encode() + struct.pack("<12xI", corners) + bytes(corners)


def fbx_of_triangles(count):
    def record(at, name, values, *children):
        body = name + b"".join(values)
        for child in children:
            body += record(at + 13 + len(body), *child)
        return struct.pack("<IIIB", at + 13 + len(body), len(values), 0, len(name)) + body

    def text(word):
        return b"S" + struct.pack("<I", len(word)) + word

    root, shape, model = (b"L" + struct.pack("<q", number) for number in range(3))
    packed = zlib.compress(struct.pack("<3i", 0, 0, -1) * count)
    corners = (
        b"PolygonVertexIndex",
        [b"i" + struct.pack("<III", 3 * count, 1, len(packed)) + packed],
    )
    points = b"Vertices", [b"d" + struct.pack("<III24x", 3, 0, 24)]
    mesh = [text(b"a"), text(b"Mesh")]
    objects = (b"Geometry", [shape, *mesh], points, corners), (b"Model", [model, *mesh])
    links = (b"C", [text(b"OO"), shape, model]), (b"C", [text(b"OO"), model, root])
    data = FBX + record(len(FBX), b"Objects", [], *objects)
    return data + record(len(data), b"Connections", [], *links)


@pytest.mark.parametrize(
    "data",
    [
        b"v 0 0 0\n" + b"f 1 1 1\n" * 200_000,
        b"v 0 0 0\n" * 200_000,
        b"v 0 0 0\r" + b" f\t1 1 1\r" * 200_000,
        b"v 0 0 0\nf" + b" 1" * 500_000,
        b"solid\nloop " + b"vertex 0 0 0 " * 200_000 + b"endloop",
        ply("face", 2_000_000),
        ply("tristrips", 2_000_000),
        fbx_of_triangles(300_000),
        b"solid\n" + b"loop vertex 0 0 0 vertex 0 0 0 vertex 0 0 0 endloop\n" * 200_000,
    ],
    ids=["faces", "points", "tabs", "one face", "one loop", "ply", "strip", "fbx", "stl"],
)
def test_a_model_is_counted_before_it_is_parsed(data):
    with within_megabytes(12), pytest.raises(LimitError, match=r"limits\.triangles"):
        load_bytes(data, Limits(triangles=1000))


@pytest.mark.parametrize(
    ("head", "piece"),
    [
        (b"v 0 0 0\n", b"vt 0\n"),
        (b"ply\nformat ascii 1.0\nend_header\n", b"10 "),
        (b"solid\n", b"10 "),
        (b"; FBX 7.4\n", b"a:\n"),
        (b"; FBX 7.4\na: ", b"10,"),
        (FBX + struct.pack("<IIIB", 1_000_040, 500_000, 0, 0), b"C\0"),
        (b"filename = a.obj\n", b"ab\n"),
    ],
)
def test_a_model_of_endless_values_is_refused_unparsed(head, piece):
    data = head + piece * 500_000
    with within_megabytes(6), pytest.raises(LimitError, match=r"limits\.model_values"):
        load_bytes(data, Limits(model_values=1000))


def test_an_obj_file_at_the_limit_passes_wherever_the_blocks_end(monkeypatch):
    lines = [
        "v 0 0 0",
        "vt 0 0",
        "f 10 11 12 # a b",
        "# f 1 2 3",
        "  f 1/1 2/2 3/3 4/4",
        "",
        "fx 1 2 3",
    ]
    data = "\r\n".join(lines * 10).encode()
    for size in range(1, 60):
        monkeypatch.setattr(text_size, "_BLOCK", size)
        text_size.check_obj(data, Limits(triangles=30))
    monkeypatch.undo()
    with pytest.raises(LimitError, match="30 triangles"):
        text_size.check_obj(data, Limits(triangles=29))


@pytest.mark.parametrize("metadata", [False, True])
@pytest.mark.parametrize("form", ["edgebreaker", "sequential", "cloud"])
def test_draco_is_measured_by_its_header(monkeypatch, form, metadata):
    points = np.random.default_rng(1).random((600, 3))
    faces = None if form == "cloud" else np.arange(600).reshape(-1, 3)
    options = {"preserve_order": form == "sequential", "create_metadata": metadata}
    data = DracoPy.encode(points, faces, **options)
    assert draco.declared_size(data) == (0 if faces is None else 200, 600)
    assert len(draco.decode(data, Limits(triangles=200)).points) == 600
    monkeypatch.delattr(DracoPy, "decode")
    with pytest.raises(LimitError, match=r"200 triangles.*limits\.triangles"):
        draco.decode(data, Limits(triangles=199))


def test_a_recording_of_endless_damaged_lines_is_refused(monkeypatch):
    monkeypatch.setattr(recording, "_MOST_DAMAGED_LINES", 100)
    data = b'Worldbridge recording 1\n{"address": "hifi://a"}\n' + b"xx\n" * 1_000_000
    with within_megabytes(2), pytest.raises(recording.RecordingError, match="limit of 100"):
        list(recording.replay(data)[1])
