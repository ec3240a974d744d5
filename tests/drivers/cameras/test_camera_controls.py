import pytest

from inspector_drivers.cameras import Camera
from inspector_drivers.controls import Control
from inspector_drivers.errors import SourceError
from tests.support.fake_camera import GAIN, buffer


def test_exposure_and_gain_are_set_while_frames_come_and_the_automatic_goes_off(camera, fake):
    with camera(("ExposureAuto", "Continuous")) as opened:
        fake.script.append(buffer())
        next(opened)
        assert opened.controls()["exposure"] == Control(100, 10, 5e6, "us", automatic=True)
        opened.set_control("exposure", 2e6)
        opened.set_control("gain", 6.8)
        assert opened.controls()["exposure"] == Control(2e6, 10, 5e6, "us")
        assert fake.port.registers[GAIN] == 7
        assert opened.frame_period == 2, "or the camera would be taken for silent"
        with pytest.raises(SourceError, match="takes 10 to 5e"):
            opened.set_control("exposure", 1)
    with pytest.raises(SourceError, match="closed"):
        opened.set_control("gain", 1)


def test_a_camera_without_them_says_so(viky):
    with Camera("genicam://0", [viky]) as opened:
        assert opened.controls() == {}
        with pytest.raises(SourceError, match="has no exposure"):
            opened.set_control("exposure", 100)
