"""The service's own process sees no pixels, so it does without the libraries that inspect them."""

import subprocess
import sys


def test_the_service_process_loads_no_compiler():
    code = "import sys, inspector.recipe.merging, inspector.service.foreground; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "inspector.tracking.tracker" in loaded and not loaded & {"numba", "scipy", "sklearn", "onnxruntime"}
