import os
import signal
import threading
import time

import distributed
import pytest
from helpers import ENVIRONMENT, TINY, run, scores

from spkphon.config.queues import ClusterSettings
from spkphon.pipeline.cluster import queue_cluster

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


def test_two_worker_processes_match_the_local_run_though_one_is_killed(finished, demo, tmp_path):
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=str(tmp_path), **LOOPBACK
    ) as cluster:
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                busy = [worker for worker in list(cluster.scheduler.workers.values()) if worker.processing]
                if busy and list(tmp_path.glob("exp/log/2_*")):
                    killed.append(cluster.workers[busy[0].name].pid)
                    os.kill(killed[0], signal.SIGKILL)
                time.sleep(0.005)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run("--config", TINY, "--corpus", demo, "--exp", tmp_path / "exp", "--cmd", cluster.scheduler_address)
    assert killed
    assert scores(tmp_path / "exp") == pytest.approx(scores(finished), abs=1e-4)


@pytest.mark.parametrize(("queue", "header"), [("slurm", "#SBATCH"), ("sge", "#$ "), ("pbs", "#PBS")])
@pytest.mark.parametrize("interface", [None, "lo"])
def test_queue_jobs_use_tls_and_stay_on_loopback(queue, header, interface, tmp_path):
    with queue_cluster(queue, ClusterSettings(interface=interface, queue="speech"), tmp_path) as cluster:
        script = cluster.job_script()
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob(".*.key.*")} == {0o600}
        assert cluster.scheduler_address.startswith("tls://127.0.0.1:")
        assert {sock.getsockname()[0] for sock in cluster.scheduler.http_server._sockets.values()} == {"127.0.0.1"}
    assert header in script and "speech" in script and "--tls-key" in script
    assert ("--interface lo" if interface else "--host 127.0.0.1") in script


def test_an_unknown_place_is_refused(demo, tmp_path):
    assert (
        "Give local, slurm"
        in run("--config", TINY, "--corpus", demo, "--exp", tmp_path, "--cmd", "cloud", status=2).said
    )


def test_a_job_that_the_queue_refuses_is_an_error_at_once(demo, tmp_path):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho 'invalid partition' >&2\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    environment = ENVIRONMENT | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    options = "--config", TINY, "--corpus", demo, "--exp", tmp_path / "exp", "--cmd", "slurm"
    assert "invalid partition" in run(*options, status=2, env=environment, timeout=60).said
