"""On PYTHONPATH, this pulls the cable of the camera whose name appears as a file in the folder CABLES."""

import gc
import os
import sys
import threading
import time
from pathlib import Path


def pull_when_told(order):
    while not order.exists():
        time.sleep(0.01)
    order.unlink()
    gc.unfreeze()
    for thing in gc.get_objects():
        if type(thing).__name__ == "ImageAcquirer":
            thing.device.close()


if "inspector.service.worker" in sys.orig_argv:
    threading.Thread(target=pull_when_told, args=[Path(os.environ["CABLES"], sys.orig_argv[-1])], daemon=True).start()
