from pathlib import Path

import pytest

from tests.bridge.conftest import private_runtime_folder  # noqa: F401

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param
