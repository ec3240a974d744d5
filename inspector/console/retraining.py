"""The page's retraining: runs one job at a time, and holds its model until the operator deploys it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from inspector.errors import InspectorError
from inspector.feed.commands import Deploy, LineState
from inspector.reviews.store import ReviewStore

# The job takes one thread, at a low priority: the cameras' processes come first.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NICENESS = 10
_FOLDER_PREFIX = ".retraining-"


@dataclass
class Job:
    article: str
    camera: str
    replaces: str  # the hash of the model that it started from
    model: Path  # in a folder of its own inside the state folder, which the service can read
    folder_lock: FileLock  # tells the folder from one that a killed console has left
    process: "subprocess.Popen[bytes]"
    dismissed: tuple[str, ...] = ()  # the ids of the alarms that it has learnt to pass
    outcome: dict[str, Any] | None = None  # `result` or `error`, once the process has ended


class Retrainer:
    def __init__(self, state: Path) -> None:
        self._state = state.absolute()
        self._lock = threading.RLock()
        self._job: Job | None = None

    def start(self, line: LineState, camera: str) -> None:
        if line.article is None or camera not in line.models:
            raise InspectorError(f"{camera} has no model to retrain")
        old = line.models[camera]
        with self._lock:
            if self._job and self._job.outcome is None:
                raise InspectorError("a retraining is running already")
            self.discard()
            self._delete_abandoned_folders()
            try:
                folder = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=self._state))
                (folder_lock := _lock_of(folder)).acquire()
            except OSError as error:
                raise InspectorError(f"the console cannot write in {self._state}: {error.strerror}") from error
            new = folder / f"retrained-{time.strftime('%Y-%m-%d-%H%M')}.model"
            arguments = [self._state, line.article, camera, self._state / old.path, new]
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "inspector.console.retrain_job", *map(str, arguments)],
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
            )
            if sys.platform != "win32":
                os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
            self._job = Job(line.article, camera, old.hash, new, folder_lock, process)
            threading.Thread(target=_await_outcome, args=(self._job,), name="retraining", daemon=True).start()

    def status(self) -> dict[str, Any] | None:
        if (job := self._job) is None:
            return None
        return {"article": job.article, "camera": job.camera, "running": job.outcome is None, **(job.outcome or {})}

    def deploy_command(self, *, even_if_worse: bool) -> Deploy:
        """The service refuses it if the article or its model has changed since the retraining began."""
        job = self._job
        if job is None or job.outcome is None or "result" not in job.outcome:
            raise InspectorError("there is no retrained model")
        if job.outcome["result"]["worse"] and not even_if_worse:
            raise InspectorError("the new model is worse than the one in use")
        reviews = map(ReviewStore(self._state).get, job.dismissed)
        if any(review and review.decision != "dismissed" for review in reviews):
            raise InspectorError("the new model has learnt to pass an alarm that has since been confirmed; retrain")
        model = job.model.relative_to(self._state).as_posix()
        return Deploy(model=model, camera=job.camera, replaces=job.replaces, expect={"article": job.article})

    def discard(self) -> None:
        """End the job if it runs, and delete its files."""
        with self._lock:
            job, self._job = self._job, None
            if job:
                job.process.kill()
                job.process.wait()
                job.folder_lock.release()
                shutil.rmtree(job.model.parent, ignore_errors=True)

    def _delete_abandoned_folders(self) -> None:
        for folder in self._state.glob(f"{_FOLDER_PREFIX}*"):
            with suppress(OSError):  # also when another console holds the lock
                (lock := _lock_of(folder)).acquire()
                lock.release()
                shutil.rmtree(folder)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False, thread_local=False)


def _await_outcome(job: Job) -> None:
    printed = job.process.communicate()[0].splitlines()
    if job.process.returncode == 0:
        outcome = json.loads(printed[-1])
        job.dismissed = tuple(outcome.get("result", {}).pop("dismissed", ()))
        job.outcome = outcome
    else:
        job.outcome = {"error": f"retraining failed with status {job.process.returncode}; see the console's log"}
