import threading
from types import SimpleNamespace

import numpy as np

from inspector.service.worker.pool import InspectionPool
from inspector_drivers.frames import Frame, Loss


def test_a_slow_model_gets_more_threads_and_no_frame_loses_its_previous():
    def mode(threads):
        together = threading.Barrier(threads or 1, timeout=20)

        def verdict(_frame, previous):
            together.wait()
            return previous and previous.number

        return SimpleNamespace(inspector=SimpleNamespace(threads=threads), verdict=verdict)

    quick, slow, lost = mode(None), mode(3), Loss(5, 1, 0, 0, "damaged")
    tasks = [
        (Frame(np.zeros((8, 8), np.uint8), 8, number, 0, "camera"), slow if number in (2, 3, 4) else quick)
        for number in (0, 1, 2, 3, 4, 6)
    ]
    results = InspectionPool(None).inspect([*tasks[:5], lost, tasks[5]])
    assert [result for _, result in results] == [None, 0, 1, 2, 3, lost, 4]
