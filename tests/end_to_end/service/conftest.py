import pytest

from tests.support.service import SMALL_CLOTH, Line


@pytest.fixture
def line(tmp_path):
    with Line(tmp_path) as line:
        yield line


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    from inspector.training.teaching import train
    from inspector_drivers.opening import open_source
    from inspector_drivers.options import SourceOptions

    path = tmp_path_factory.mktemp("model") / "small.model"
    train(open_source(SMALL_CLOTH, SourceOptions(frames=20, training=True))).save(path)
    return path
