"""Models in zip, tar and compressed files."""

import bz2
import io
import lzma
import tarfile

import numpy as np
import pytest
import trimesh
from trimesh.util import compress as zipped

from tests.cache.kit import load_bytes, load_file, plain_image
from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.owf.package import Zip

TRIANGLE = b"mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
SCAN = {
    "scan/a.obj": TRIANGLE,
    "scan/A.MTL": b"newmtl a\nmap_Kd maps/a.png\n",
    "scan/maps/a.png": plain_image("red"),
    "__MACOSX/scan/._a.obj": b"\0\5\x16\7",
}
BOX = trimesh.creation.box().export(file_type="stl")


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def map_colours(model):
    return [model.textures[m.colour_map.source].mips[0][:3].tolist() for m in model.materials]


@pytest.mark.parametrize("kind", ["zip", "", "gz", "bz2", "xz"])
def test_a_model_finds_its_files_in_the_archive(tmp_path, kind):
    (path := tmp_path / "a").write_bytes(
        zipped(SCAN) if kind == "zip" else tarred(SCAN, f"w:{kind}")
    )
    model = load_file(path)
    assert (model.triangles, model.warnings, map_colours(model)) == (1, (), [[255, 0, 0]])


def test_an_upload_inside_a_download_finds_the_images_beside_it():
    upload = zipped({name: data for name, data in SCAN.items() if "png" not in name})
    model = load_bytes(zipped({"source/a.zip": upload, "textures/a.png": plain_image("blue")}))
    assert (model.warnings, map_colours(model)) == ((), [[0, 0, 255]])


def test_a_reference_does_not_leave_the_archive(tmp_path):
    (tmp_path / "a.png").write_bytes(plain_image("red"))
    (path := tmp_path / "a.zip").write_bytes(
        zipped({"a.obj": TRIANGLE, "a.mtl": b"newmtl a\nmap_Kd ../a.png\n"})
    )
    model = load_file(path)
    assert model.materials[0].colour_map is None
    assert model.warnings == ("a.png: there is no such file in the archive",)


def test_every_model_of_the_best_format_is_shown():
    blue = {
        "b/b.obj": TRIANGLE,
        "b/a.mtl": b"newmtl a\nmap_Kd b.png",
        "b/b.png": plain_image("blue"),
    }
    model = load_bytes(zipped(SCAN | blue | {"a.stl": BOX, "c.stl": BOX, "d.obj": b"?"}))
    roots = [
        n for n, parent in zip(model.node_names, model.node_parents, strict=True) if parent < 0
    ]
    assert (model.triangles, roots) == (2, ["b/b.obj", "scan/a.obj"])
    assert map_colours(model) == [[0, 0, 255], [255, 0, 0]]
    assert model.warnings[0].endswith("not shown, such as c.stl")
    assert model.warnings[1].startswith("d.obj: it is in no format")


def test_the_tiles_of_a_survey_stay_side_by_side():
    tiles = {f"{n}.xyz": f"{500_000 + n} 5400000 0\n{500_001 + n} 5400001 0\n" for n in (0, 1)}
    assert np.ptp(load_bytes(zipped(tiles)).bounds, axis=0).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("data", "limit", "most"),
    [
        (bz2.compress(BOX), "download_bytes", 600),
        (lzma.compress(BOX), "download_bytes", 600),
        (tarred({"a.stl": BOX}), "download_bytes", 600),
        (zipped({f"{n}.zip": zipped({"a.stl": BOX}) for n in range(3)}), "download_bytes", 2000),
        (zipped(SCAN), "zip_files", 3),
        (tarred(SCAN), "zip_files", 3),
        (zipped({"a.stl": BOX, "b.stl": BOX}), "triangles", 23),
    ],
    ids=["bz2", "xz", "tar", "nested", "zip files", "tar files", "triangles"],
)
def test_limits(data, limit, most):
    assert load_bytes(data).triangles
    with pytest.raises(LimitError, match=limit):
        load_bytes(data, Limits(**{limit: most}))


def test_what_is_refused():
    data = BOX
    for _ in range(5):
        data = bz2.compress(data)
    with pytest.raises(AssetError, match="nested more than 4 deep"):
        load_bytes(data)
    with pytest.raises(AssetError, match="holds no model"):
        load_bytes(zipped({"readme.txt": "hello"}))
    with pytest.raises(AssetError, match="tar file is damaged"):
        load_bytes(tarred({"a.stl": BOX})[:700])


@pytest.mark.parametrize(("name", "is_model"), [("w/Manifest.json", False), ("notes.json", True)])
def test_a_world_package_stays_one(tmp_path, name, is_model):
    (path := tmp_path / "a.zip").write_bytes(zipped({name: "{}", "w/assets/a.stl": BOX}))
    assert Zip(path, Limits()).is_model == is_model
