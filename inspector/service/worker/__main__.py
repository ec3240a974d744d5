"""The entry of a camera's process. The service starts it, and talks to it over its standard input and output."""

import ctypes
import gc
import os
import signal
import sys

from inspector.service.channel import Channel

_PR_SET_PDEATHSIG = 1


def main() -> None:
    # A service manager may signal every process at once. The service decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":  # ends even a process that hangs in a producer; the others see their pipe close
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    channel = Channel(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # producers print

    gc.disable()  # collections among the libraries' objects free nothing, and delay the first verdict
    from inspector.service.worker.worker import work

    gc.freeze()
    gc.enable()
    work(channel)
    sys.stderr.flush()
    os._exit(0)  # a producer's threads can hang or crash an orderly exit


if __name__ == "__main__":
    main()
