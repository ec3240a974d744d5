import pytest

from inspector_models.surface.detector import SurfaceDetector
from tests.support.materials import cloth


@pytest.fixture(scope="session")
def detector():
    return SurfaceDetector().fit(cloth(20))


@pytest.fixture(scope="session")
def fresh():
    return cloth(12, first=100)
