"""Shards on a Dask cluster: queue jobs through dask-jobqueue, or a scheduler that is already running."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import Any

import dask_jobqueue
import distributed
from threadpoolctl import threadpool_limits

from spkphon.config.queues import ClusterSettings
from spkphon.errors import fault
from spkphon.pipeline.workers import Pending, Workers

QUEUES = {"slurm": ("SLURMCluster", "sbatch"), "sge": ("SGECluster", "qsub"), "pbs": ("PBSCluster", "qsub")}
_LOOPBACK = "127.0.0.1"
_KEPT = "Finished work is kept; "


def _on_one_core(task: Callable[[Any], Any], shard: bytes) -> Any:
    threadpool_limits(1)
    return task(pickle.loads(shard))


@dataclass
class _Remote:
    future: distributed.Future[Any]
    client: distributed.Client
    patience: int

    def result(self) -> Any:
        staffed = time.monotonic()
        while True:
            try:
                return self.future.result(timeout=2)
            except TimeoutError:
                if self.client.status == "running" and self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > self.patience:
                    raise fault(
                        "--cmd",
                        f"no worker for {self.patience} s",
                        _KEPT + "see log/cluster, or raise cluster.wait_seconds",
                    ) from None
            except distributed.KilledWorker:
                raise fault(
                    "--cmd", "a shard killed every worker that tried it", _KEPT + "raise cluster.memory"
                ) from None
            except distributed.client.FutureCancelledError:
                raise fault("--cmd", "the scheduler was lost", _KEPT + "start it and run again") from None


def queue_cluster(queue: str, settings: ClusterSettings, logs: Path) -> Any:
    """A cluster with no jobs yet. Its status pages, which have no TLS, stay on loopback in any case."""
    status_page = f"{_LOOPBACK}:0"
    scheduler = {"dashboard": False, "dashboard_address": status_page}
    worker = ["--no-dashboard", "--dashboard-address", status_page]
    if settings.interface is None:
        scheduler["host"] = _LOOPBACK
        worker += ["--host", _LOOPBACK]
    return getattr(dask_jobqueue, QUEUES[queue][0])(
        cores=settings.cores,
        processes=1,
        memory=settings.memory,
        walltime=settings.walltime,
        queue=settings.queue,
        job_extra_directives=settings.directives,
        job_script_prologue=["export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1"],
        interface=settings.interface,
        # Also on loopback: without it, any user of the machine could run code as this one.
        security=True,
        shared_temp_directory=str(logs),  # the key's file is owner-only, and removes itself
        log_directory=str(logs),
        scheduler_options=scheduler,
        worker_extra_args=worker,
    )


def _submit(cluster: Any, jobs: int) -> None:
    """As `cluster.scale`, which would only log a job that the queue refuses and then wait for it."""

    async def start(options: dict[str, Any], name: str) -> None:
        job = options["cls"](cluster.scheduler_address, **options["options"], name=name)
        await job
        cluster.workers[name], cluster.worker_spec[name] = job, options

    for number in range(jobs):
        cluster.sync(start, cluster.new_spec, f"spkphon-{number}")


@contextmanager
def cluster_workers(where: str, settings: ClusterSettings, logs: Path) -> Iterator[Workers]:
    logging.getLogger("distributed").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "Sending large graph")
    if where in QUEUES and not which(QUEUES[where][1]):
        raise fault(f"--cmd {where}", f"{QUEUES[where][1]} is not on the PATH", "Run this on a submit host")
    with ExitStack() as stack:
        try:
            if where in QUEUES:
                logs.mkdir(parents=True, exist_ok=True)
                cluster = stack.enter_context(queue_cluster(where, settings, logs))
                _submit(cluster, settings.jobs)
            client = stack.enter_context(distributed.Client(cluster if where in QUEUES else where, timeout=10))
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise fault(f"--cmd {where}", " ".join(str(error).split()), "Check it and conf/cluster.yaml") from None

        def submitter(task: Callable[[Any], Any]) -> Callable[[Any], Pending]:
            # The scheduler holds the task's model once, and can send it again if a worker dies.
            shared = client.submit(pickle.loads, pickle.dumps(task), pure=False)
            return lambda shard: _Remote(
                client.submit(_on_one_core, shared, pickle.dumps(shard), pure=False), client, settings.wait_seconds
            )

        cores = max(settings.jobs * settings.cores, sum(client.nthreads().values()))
        yield Workers(submitter, 2 * cores, remote=True)
