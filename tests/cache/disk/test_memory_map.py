from pathlib import Path

import pytest

from tests.support.daemon import eventually
from worldbridge.cache.disk.memory_map import map_file


@pytest.mark.parametrize("size", [100, 2 << 20])
def test_a_file_stays_mapped_only_while_an_array_refers_to_it(tmp_path, size):
    def mapped():
        return str(path) in Path("/proc/self/maps").read_text()

    (path := tmp_path / "file").write_bytes(b"a" * size)
    end = map_file(path)[-3:]
    assert mapped() and end.tobytes() == b"aaa"
    del end
    eventually(lambda: not mapped())
