"""Everything here stays on loopback, or in network namespaces that the test makes."""

import os
import runpy
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time

import dask.config
import distributed
import numpy as np
import psutil
import pytest
from helpers import ENVIRONMENT, TINY, run, scores

from spkphon import parts
from spkphon.config.queues import ClusterSettings
from spkphon.errors import SpkphonError
from spkphon.pipeline import job_keeper
from spkphon.pipeline.batch_queue import BatchQueue
from spkphon.pipeline.cluster import cluster_workers
from spkphon.pipeline.queue_worker import first_reachable

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
ONE_JOB = ClusterSettings(jobs=1, cores=1, interface="lo", wait_seconds=120)


class FakeQueue:
    """Slurm's commands, first on the PATH. A job is a process group here, with an empty environment."""

    def __init__(self, folder):
        self.folder = folder
        self.starts_jobs_with("env -i sh -c")
        self.command("scancel", 'for job; do kill -KILL -- "-$job"; done')
        self.command("squeue", "exit 1")

    def command(self, name, body):
        (self.folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (self.folder / name).chmod(0o755)

    def starts_jobs_with(self, shell, edit=""):
        self.command(
            "sbatch",
            f"""script=$(sed '{edit}' "$1"); cd /; setsid {shell} "$script" &>/dev/null </dev/null &
            echo $! >>'{self.folder}/jobs'; echo "Submitted batch job $!" """,
        )

    def jobs(self):
        return list(map(int, (self.folder / "jobs").read_text().split()))


@pytest.fixture
def queue(tmp_path_factory, monkeypatch):
    fake = FakeQueue(tmp_path_factory.mktemp("queue"))
    monkeypatch.setenv("PATH", f"{fake.folder}:{os.environ['PATH']}")
    return fake


def listening(pid):
    return {port.laddr for port in psutil.Process(pid).net_connections() if port.status == psutil.CONN_LISTEN}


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
        assert not cluster.scheduler.extensions["publish"].datasets
    assert killed
    assert scores(tmp_path / "exp") == scores(finished)


def test_a_job_runs_a_step_scripts_task_with_plug_ins_and_is_replaced_when_it_ends(queue, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PLUGINS", {})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugin.py").write_text("class Doubler:\n    factor = 2\n")
    (tmp_path / "step.py").write_text(
        "import os\ndef task(shard):\n    return os.getpid(), os.getcwd(), shard[0].factor * shard[1]\n"
    )
    parts.load_plugin("plugin.py")
    doubler = sys.modules[parts._PLUGINS[tmp_path / "plugin.py"]].Doubler()
    task, shards = runpy.run_path("step.py")["task"], [(doubler, np.full(3, value)) for value in range(5)]
    logs = tmp_path / "an expériment's $HOME 100%j"
    logs.mkdir()
    (logs / "job-1.log").write_text("mine")

    with cluster_workers("slurm", ONE_JOB, logs) as workers:
        assert {path.stat().st_mode & 0o777 for path in logs.glob("*/*.pem")} == {0o600}
        for _ in range(4):  # more than the failures that are put up with
            pids, folders, doubled = zip(*workers(task, shards))
            assert np.array(doubled)[:, 0].tolist() == [0, 2, 4, 6, 8] and set(folders) == {str(tmp_path)}
            assert os.getpgid(pids[0]) == queue.jobs()[-1]
            os.killpg(queue.jobs()[-1], signal.SIGKILL)
    assert (logs / "job-1.log").read_text() == "mine" and not list(logs.glob("*/*.pem"))


def test_every_port_refuses_a_client_without_the_key(queue, tmp_path):
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    before = listening(os.getpid())
    with cluster_workers("slurm", ONE_JOB, tmp_path) as workers:
        [worker] = workers(lambda _: os.getpid(), [0])
        ports = (listening(os.getpid()) - before) | listening(worker)
        assert [port.ip for port in ports] == ["127.0.0.1"] * 2
        for port in ports:
            connection = stranger.wrap_socket(socket.create_connection(port, 30))
            with connection, pytest.raises((ssl.SSLError, ConnectionResetError)):
                connection.recv(1)


def test_by_default_a_node_is_reached_whatever_the_interfaces_are_called(queue, tmp_path):
    namespaces = ["unshare", "--map-root-user", "--net", "--mount"]
    network = """mount -t tmpfs tmpfs /run; ip netns add node; ip link set lo up; ip -n node link set lo up
        ip link add ib0 type veth peer name nowhere; ip link set nowhere up
        ip link add eth0 type veth peer name enp1s0 netns node
        ip address add 10.77.0.1/24 dev ib0; ip link set ib0 up
        ip address add 10.77.1.1/24 dev eth0; ip link set eth0 up
        ip -n node address add 10.77.1.2/24 dev enp1s0; ip -n node link set enp1s0 up"""
    if subprocess.run(["env", *namespaces, "sh", "-ec", network], capture_output=True).returncode:
        pytest.skip("network namespaces cannot be made here with unshare and ip")
    queue.starts_jobs_with("nsenter --net=/run/netns/node sh -c")
    code = """if True:
        import pathlib, distributed
        from spkphon.config.queues import ClusterSettings
        from spkphon.pipeline.cluster import cluster_workers
        with cluster_workers("slurm", ClusterSettings(jobs=1, wait_seconds=120), pathlib.Path("log")) as workers:
            print(*workers(lambda _: distributed.get_worker().address, [0]))"""
    done = subprocess.run(
        [*namespaces, "sh", "-ec", network + '\nexec "$@"', "sh", sys.executable, "-c", code],
        env=os.environ | {"DASK_JOBQUEUE__SLURM__INTERFACE": "ib0"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("tls://10.77.1.2:"), done.stderr


def test_a_worker_passes_over_a_scheduler_with_another_key():
    ours, theirs = distributed.Security.temporary(), distributed.Security.temporary()
    with (
        distributed.LocalCluster(n_workers=0, security=theirs, **LOOPBACK) as other,
        distributed.LocalCluster(n_workers=0, security=ours, **LOOPBACK) as own,
    ):
        found = first_reachable([other.scheduler_address, own.scheduler_address], ours, patience=30)
        assert found == (own.scheduler_address, "127.0.0.1")


def test_jobs_that_cannot_connect_are_reported_with_the_remedy_and_not_resubmitted(queue, tmp_path, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        queue.starts_jobs_with("sh -c", edit=f"s/127.0.0.1:[0-9]*/127.0.0.1:{closed.getsockname()[1]}/")
        with (
            pytest.raises(SpkphonError, match=r"cannot connect to the submit host.*cluster\.interface"),
            cluster_workers("slurm", ONE_JOB, tmp_path) as workers,
        ):
            list(workers(abs, [0]))
    assert len(queue.jobs()) == 1 and "cannot connect" in caplog.text


def test_a_job_that_leaves_the_queue_without_a_word_is_reported(queue, tmp_path, monkeypatch):
    monkeypatch.setattr(job_keeper, "_LISTING_SECONDS", 0)
    queue.starts_jobs_with("true")
    queue.command("squeue", "")
    with pytest.raises(SpkphonError, match="wrote nothing"), cluster_workers("slurm", ONE_JOB, tmp_path) as workers:
        list(workers(abs, [0]))


def test_a_shard_that_kills_its_workers_ends_the_run(queue, tmp_path):
    with pytest.raises(SpkphonError, match=r"cluster\.memory"), cluster_workers("slurm", ONE_JOB, tmp_path) as workers:
        list(workers(os._exit, [1]))
    assert len(queue.jobs()) == 3


def test_jobs_that_never_start_are_given_up_and_cancelled(queue, tmp_path):
    queue.command("sbatch", "echo Submitted batch job 71")
    queue.command("scancel", f"echo $@ >'{queue.folder}/jobs'")
    with (
        pytest.raises(SpkphonError, match="no worker for 1 s"),
        cluster_workers("slurm", ONE_JOB.model_copy(update={"wait_seconds": 1}), tmp_path) as workers,
    ):
        list(workers(abs, [0]))
    assert queue.jobs() == [71]


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("slurm", {"#SBATCH --cpus-per-task=8", "#SBATCH --mem=16G", "#SBATCH -p speech", "#SBATCH -t 04:00:00"}),
        ("sge", {"#$ -pe smp 8", "#$ -l mem_free=2048M", "#$ -q speech", "#$ -l h_rt=04:00:00"}),
        ("pbs", {"#PBS -l select=1:ncpus=8:mem=16GB", "#PBS -q speech", "#PBS -l walltime=04:00:00"}),
    ],
)
def test_jobs_ask_for_their_resources(kind, lines, tmp_path):
    with dask.config.set({f"jobqueue.{kind}.interface": "ib7", f"jobqueue.{kind}.log-directory": str(tmp_path / "x")}):
        script = BatchQueue(kind, ClusterSettings(cores=8, memory="16GiB", queue="speech")).script([], tmp_path / "log")
    assert lines <= set(script.splitlines()) and "ib7" not in script and not list(tmp_path.iterdir())


def test_own_sge_directives_take_the_place_of_ours(tmp_path):
    script = BatchQueue("sge", ClusterSettings(directives=["-pe threads 2", "-l mem_free=9G"])).script([], tmp_path)
    assert script.count("#$ -pe") == script.count("mem_free=") == 1


@pytest.mark.parametrize(
    ("kind", "listing"),
    [
        ("slurm", "11\n12"),
        (
            "sge",
            "job-ID prior name user state submit/start at queue slots\n-----\n"
            "  11 0.5 spkphon ann r 01/02/2027 10:00:00 all.q@n1 2\n"
            "  12 0.5 spkphon ann qw 01/02/2027 10:00:00 2\n  13 0.5 spkphon ann Eqw 01/02/2027 10:00:00 2",
        ),
        (
            "pbs",
            "head:\nJob ID Username Queue Jobname SessID NDS TSK Memory Time S Time\n-----\n"
            "11.head ann batch spkphon 7 1 2 4gb 04:00 R 00:01\n12.head ann batch spkphon -- 1 2 4gb 04:00 Q --\n"
            "13.head ann batch spkphon 8 1 2 4gb 04:00 C --",
        ),
    ],
)
def test_only_waiting_and_running_jobs_count_as_live(kind, listing, queue):
    queue.command("squeue" if kind == "slurm" else "qstat", f"echo '{listing}'")
    assert BatchQueue(kind, ClusterSettings()).live_jobs() == {"11", "12"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"interface": "absent0"}, r"cluster\.interface.*Give one of .*lo"),
        ({"memory": "lots"}, r"cluster\.memory"),
        ({"memory": "4"}, r"cluster\.memory"),
    ],
)
def test_bad_settings_are_refused_before_any_job(change, message, queue, tmp_path):
    with (
        pytest.raises(SpkphonError, match=message),
        cluster_workers("slurm", ONE_JOB.model_copy(update=change), tmp_path),
    ):
        pass
    assert not (queue.folder / "jobs").exists()


def test_a_scheduler_that_goes_away_is_named(tmp_path):
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        pytest.raises(SpkphonError, match="the scheduler was lost"),
        cluster_workers(cluster.scheduler_address, ClusterSettings(), tmp_path) as workers,
    ):
        threading.Timer(0.5, cluster.close).start()
        list(workers(abs, [0]))


def test_an_unknown_place_is_refused(demo, tmp_path):
    assert (
        "Give local, slurm"
        in run("--config", TINY, "--corpus", demo, "--exp", tmp_path, "--cmd", "cloud", status=2).said
    )


def test_a_job_that_the_queue_refuses_is_an_error_at_once(queue, demo, tmp_path):
    queue.command("sbatch", "echo 'invalid partition' >&2; exit 1")
    options = "--config", TINY, "--corpus", demo, "--exp", tmp_path, "--cmd", "slurm", "--set", "cluster.interface=lo"
    environment = ENVIRONMENT | {"PATH": os.environ["PATH"]}
    assert "invalid partition" in run(*options, status=2, env=environment, timeout=120).said
