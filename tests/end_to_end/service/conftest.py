import pytest

from tests.support.service import SMALL_CLOTH, Line, train_model


@pytest.fixture
def line(tmp_path):
    with Line(tmp_path) as line:
        yield line


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return train_model(SMALL_CLOTH, tmp_path_factory.mktemp("model") / "small.model")
