import pytest

from tests.xr.render.studio import Studio
from worldbridge.xr.render.gl.context import OffscreenContext


@pytest.fixture(scope="package")
def shared_studio():
    with OffscreenContext(debug=True) as context:
        yield Studio(context)


@pytest.fixture
def studio(shared_studio):
    yield shared_studio
    complaints = shared_studio.context.complaints[:]
    shared_studio.context.complaints.clear()
    assert not complaints
