"""`inspect --scheduler`, on a cluster of two worker processes."""

import subprocess
import time

import psutil
import pytest

from inspector.errors import InspectorError
from inspector.offline.job import Job
from inspector.recipe.building import Recipe
from inspector_drivers.options import SourceOptions
from inspector_drivers.simulator import Scene, Simulator
from tests.support.media import write_images
from tests.support.webs import printed, timeless, write_video

distributed = pytest.importorskip("distributed")

FLAGS = "--json", "--mm-per-pixel", "0.5"


ON_LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Videos, a damaged one, and a folder of images. The workers run in another folder."""
    root = tmp_path_factory.mktemp("archive [2026]")
    (root / "videos").mkdir()
    for seed in range(4):
        simulator = Simulator(Scene(frames=10, seed=seed, defects=1, motion="area-scan"))
        write_video(root / "videos" / f"shift{seed}.mkv", (frame.pixels for frame in simulator))
    (root / "videos" / "shift2a.mkv").write_bytes(b"no video")
    write_images(root / "parts", (frame.pixels for frame in Simulator(Scene(frames=2, defects=1))))
    return root


def test_a_cluster_gives_the_output_of_a_local_run(cli, cloth_model, cluster, archive):
    call = "inspect", "videos", "./parts", "parts/f*.png", "parts/f1.png", "-m", cloth_model, *FLAGS
    here = printed(cli(*call, cwd=archive, status=1))
    there = printed(cli(*call, "--scheduler", cluster.scheduler_address, "--draw", "drawn", cwd=archive, status=1))
    assert {"frame", "defect", "gap", "roll"} <= {message["type"] for message in here}
    assert timeless(there) == timeless(here)
    assert len(list((archive / "drawn").iterdir())) == 45


def test_a_worker_killed_midway_changes_nothing(cli, command, cloth_model, cluster):
    call = "inspect", *(f"sim://?seed={seed}&frames=60" for seed in range(4)), "-m", str(cloth_model), *FLAGS
    remote = [command, *call, "--scheduler", cluster.scheduler_address]
    with subprocess.Popen(remote, stdout=subprocess.PIPE, text=True) as process:
        deadline, busy = time.monotonic() + 120, []
        while not busy:
            assert time.monotonic() < deadline
            assert process.poll() is None
            time.sleep(0.005)
            workers = list(cluster.scheduler.workers.values())
            busy = [
                w.address for w in workers if any(str(task.key).startswith("inspect-") for task in list(w.processing))
            ]
        (victim,) = (nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == busy[0])
        psutil.Process(victim).kill()
        output = process.communicate()[0]
    result = subprocess.CompletedProcess(remote, process.returncode, output)
    assert result.returncode == 0
    assert timeless(printed(result)) == timeless(printed(cli(*call)))


def test_the_wait_ends_when_the_last_worker_is_gone(cloth_model, monkeypatch, caplog):
    from inspector.offline import cluster as offline

    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **ON_LOOPBACK) as cluster:

        def connect_and_lose_it(address, connect=offline.connect):
            client = connect(address)
            cluster.sync(cluster.workers[0].close)
            return client

        monkeypatch.setattr(offline, "connect", connect_and_lose_it)
        monkeypatch.setattr(offline, "NEXT_WORKER_SECONDS", 0.2)
        job = Job(["sim://?frames=2"], SourceOptions(), Recipe(cloth_model), scheduler=cluster.scheduler_address)
        with pytest.raises(InspectorError, match="no workers left"):
            job.run(as_json=True, progress=lambda batches, *_: batches)
    assert "waiting 0.2 s" in caplog.text


def test_a_bad_address_is_one_line(cli, cloth_model):
    result = cli("inspect", "sim://?frames=1", "-m", cloth_model, "--scheduler", "nonsense://127.0.0.1", status=2)
    assert "cannot reach a Dask scheduler" in result.stderr
