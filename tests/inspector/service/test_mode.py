"""The trial of a new model on the line's last frames."""

from copy import copy

import pytest

from inspector.errors import InspectorError
from inspector.pipeline.inspection import Inspector
from inspector.service.protocol import WorkerConfig
from inspector.service.worker.mode import Mode
from inspector.settings.cameras import ArticleSettings
from inspector_drivers.frames import Frame
from inspector_models.detector import Tuning, create_detector
from tests.support.materials import cloth, marked

SIZE = {"width": 256, "height": 128}


def mode(detector, sensitivity=1.0):
    inspector = Inspector(detector, tuning=Tuning(sensitivity))
    return Mode(WorkerConfig(ArticleSettings(), "plain"), None, inspector, None)


def test_a_model_of_other_images_may_not_alarm_on_every_frame():
    old, other = (create_detector().fit(cloth(12, first=first, **SIZE)) for first in (0, 20))
    frames = [Frame(image, 8, number) for number, image in enumerate(cloth(6, first=40, **SIZE))]
    with pytest.raises(InspectorError, match="alarms on each of the last 6 frames"):
        mode(other, 4).check_on(frames, mode(old))
    mode(other).check_on(frames, mode(old))
    mode(copy(old), 4).check_on(frames, mode(old))
    mode(other).check_on([Frame(marked(frame.pixels, 50, 50, 12, 12), 8, 0) for frame in frames], mode(old))
