"""Fixtures that all tests share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A real GigE producer would broadcast on every interface.
os.environ.pop("GENICAM_GENTL64_PATH", None)


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measurement images are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def viky():
    import genicam

    return Path(genicam.__file__).with_name("viky.cti")


@pytest.fixture(scope="session")
def command():
    return str(Path(sys.executable).with_name("inspector"))


@pytest.fixture(scope="session")
def cli(command):
    """Run the installed command to its end, and check its exit status."""

    def run(*arguments, status=0, **options):
        result = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def cloth_model(cli, tmp_path_factory):
    """A model of the simulator's default cloth."""
    path = tmp_path_factory.mktemp("model") / "cloth.model"
    cli("train", "sim://?defects=0", "--frames", 20, "-o", path)
    return path
