import hashlib
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from benchmarks.models import terrain_glb
from tests.cache.kit import corners, load_bytes
from worldbridge.cache.disk import baked, baked_header
from worldbridge.cache.disk.store import Store
from worldbridge.cache.processing.optimise import refine
from worldbridge.cache.types.model import CHUNK_TRIANGLES
from worldbridge.cache.types.texture import mip_chain

PRELUDE = "from worldbridge.cache.disk.store import Store\nstore = Store(1)\n"


def another_process(code, *before):
    return subprocess.Popen(
        [*before, sys.executable, "-c", PRELUDE + code], stdout=subprocess.PIPE, text=True
    )


def test_the_least_recently_used_go_first():
    store = Store(1)
    paths = [store.keep_bytes(bytes([number]) * 300_000) for number in range(3)]
    for age, path in enumerate(paths):
        os.utime(path, (age, path.stat().st_mtime))
    assert store.find_download(paths[0].name) == paths[0]
    store.note_growth(store.keep_bytes(b"x" * 300_000))
    assert [path.exists() for path in paths] == [True, False, True]
    assert store.prune(0) == 900_000 and store.usage()["downloads"] == (0, 0)


@pytest.mark.parametrize("damaged", [b"", b"dat", b"dama"])
def test_a_corrupt_download_is_dropped(damaged):
    store = Store(1)
    path = store.keep_bytes(b"data")
    assert path.name == hashlib.sha256(b"data").hexdigest()
    path.write_bytes(damaged)
    assert store.find_download(path.name) is None and not path.exists()


def test_a_writer_killed_half_way_leaves_no_entry_and_its_draft_is_swept():
    code = """import time
with store.draft() as file:
    file.write(bytes(99999))
    print(flush=True)
    time.sleep(60)"""
    store = Store(1)
    with another_process(code) as writer:
        writer.stdout.readline()
        store.prune(store.capacity)
        assert len(list((store.root / "drafts").iterdir())) == 1
        writer.kill()
    store.prune(store.capacity)
    assert [path for path in store.root.rglob("*") if path.is_file()] == []


def test_a_full_disk_evicts_for_what_could_fit_and_is_named_when_nothing_would_do(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    mount = f'mount -t tmpfs -o size=64k none "{tmp_path}" && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a private file system cannot be mounted here")
    code = """kept = store.keep_bytes(bytes(65536))
try: store.keep_bytes(bytes(65537))
except Exception as error: print(type(error).__name__, error)
store.write_record("a", [1])
print(store.find_download(kept.name) == kept, sum(p.is_file() for p in store.root.rglob("*")))
kept = [store.keep_bytes(bytes([number]) * 20_000) for number in range(5)]
print(kept[0].exists(), sum(p.exists() for p in kept), kept[4].read_bytes().count(4))"""
    lines = another_process(code, *on_a_small_disk).communicate()[0].splitlines()
    complaint, state, after_evicting = lines
    assert complaint.startswith("AssetError cannot write") and "No space left" in complaint
    assert (state, after_evicting) == ("True 1", "False 3 20000")


def test_clearing_takes_other_versions_too_and_nothing_else():
    store = Store(1)
    store.keep_bytes(b"data")
    for name in ("v0/downloads", "v12", "videos"):
        (store.root.parent / name).mkdir(parents=True)
        (store.root.parent / name / "file").write_bytes(bytes(100))
    assert store.clear() == 204
    assert sorted(path.name for path in store.root.parent.iterdir()) == ["v1", "videos"]


def test_two_processes_that_write_and_evict_never_see_half_a_file():
    code = """import contextlib
whole = 0
for turn in range(300):
    data = bytes([turn % 7]) * 200_000
    store.note_growth(path := store.keep_bytes(data))
    with contextlib.suppress(FileNotFoundError):
        assert path.read_bytes() == data
        whole += 1
print(whole)"""
    both = [another_process(code), another_process(code)]
    assert all(int(process.communicate()[0]) > 100 for process in both)


def test_a_baked_model_is_mapped_with_its_levels_chunks_and_compressed_mips(tmp_path):
    rough = load_bytes(terrain_glb(20_000, 256))
    baked.write(file := io.BytesIO(), refine(rough, compress=True))
    (path := tmp_path / "baked").write_bytes(file.getvalue())
    model = baked.read(path)
    (mesh,), (texture,) = model.meshes, model.textures
    assert baked_header.intact(path) and not mesh.vertices.flags.writeable
    assert (model.materials, model.bounds.tolist()) == (rough.materials, rough.bounds.tolist())
    assert (
        np.sort(corners(model), axis=None).tolist() == np.sort(corners(rough), axis=None).tolist()
    )
    sizes = [len(chunk.faces) for chunk in model.chunks]
    assert sum(sizes) == model.triangles and max(sizes) <= CHUNK_TRIANGLES

    assert (texture.format, len(texture.mips)) == ("bc7", 9)
    decoded = Image.frombytes("RGBA", (256, 256), texture.mips[0].tobytes(), "bcn", 7)
    error = np.asarray(decoded, int).ravel() - rough.textures[0].mips[0]
    assert np.abs(error).mean() < 3

    path.with_name("bent").write_bytes(file.getvalue()[:-100] + b"x" + file.getvalue()[-99:])
    assert not baked_header.intact(path.with_name("bent"))
    if len(mesh.levels) == 1:
        pytest.skip("levels of detail need a processor with AVX2")
    lengths = [level.length for level in mesh.levels]
    assert lengths[-1] < lengths[0] / 20 and 0 < mesh.levels[1].error < mesh.levels[-1].error


def test_mips_are_averaged_in_linear_light():
    checks = np.full((2, 2, 4), 255, np.uint8)
    checks[0, 0, :3] = checks[1, 1, :3] = 0
    assert [mip_chain(checks, srgb=srgb)[1][0] for srgb in (True, False)] == [188, 128]
