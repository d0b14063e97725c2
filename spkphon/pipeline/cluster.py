"""Shards on a Dask cluster: one made of queue jobs for this run, or a scheduler that is already running."""

import logging
import pickle
import socket
import tempfile
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.config
import distributed
import psutil
from distributed.client import ClosedClientError, FutureCancelledError, FuturesCancelledError
from distributed.comm.core import CommClosedError

from spkphon.config.queues import ClusterSettings
from spkphon.errors import SpkphonError, fault
from spkphon.pipeline.batch_queue import QUEUES, BatchQueue
from spkphon.pipeline.job_keeper import JobKeeper
from spkphon.pipeline.queue_worker import STATUS_PAGE
from spkphon.pipeline.remote_task import publish_task, start_shard
from spkphon.pipeline.workers import Pending, Workers

_KEPT = "Finished work is kept; "


def listening_hosts(interface: str | None, preferred: str | None) -> list[str]:
    """This machine's IPv4 addresses for workers to try: the preferred interface, then the fastest, loopback last."""
    links = psutil.net_if_stats()
    hosts = [
        (name, address.address)
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET and name in links and links[name].isup
    ]
    hosts.sort(key=lambda host: (host[1].startswith("127."), host[0] != preferred, -links[host[0]].speed))
    if chosen := [address for name, address in hosts if interface in (None, name)]:
        return list(dict.fromkeys(chosen))
    names = ", ".join(dict(hosts))
    raise fault("cluster.interface", f"this machine has no {interface} with an IPv4 address", f"Give one of {names}")


@contextmanager
def _queue_cluster(kind: str, settings: ClusterSettings, logs: Path) -> Iterator[tuple[Any, JobKeeper]]:
    """A scheduler in this process, and its jobs. Every connection needs the key that is made here."""
    queue = BatchQueue(kind, settings)
    queue.require_submit_host()
    # A site's interface is only a preference, as it may be the nodes' name for a network and not this host's.
    hosts = listening_hosts(settings.interface or None, dask.config.get(f"jobqueue.{kind}.interface", None))
    security = distributed.Security.temporary()
    options = {
        "host": hosts,
        "port": settings.port,
        "protocol": "tls",
        "security": security,
        "dashboard": False,
        "dashboard_address": STATUS_PAGE,
        # Jobs reach their walltime together, and a shard may be handed from each to the next as they go.
        "allowed_failures": settings.jobs + 2,
    }
    logs.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=logs)).absolute()
    with (
        dask.config.set({f"distributed.scheduler.{limit}-timeout": None for limit in ("idle", "no-workers")}),
        distributed.SpecCluster(
            scheduler={"cls": distributed.Scheduler, "options": options}, security=security
        ) as cluster,
        tempfile.NamedTemporaryFile("w", suffix=".pem", dir=folder) as key,  # owner-only, and removes itself
    ):
        cluster.loop.add_callback(cluster.scheduler.http_server.stop)
        print(security.tls_worker_key, security.tls_worker_cert, sep="", file=key, flush=True)
        addresses = [listener.contact_address for listener in cluster.scheduler.listeners]
        keeper = JobKeeper(queue, [*addresses, "--cores", str(settings.cores), "--key", key.name], folder)
        cluster.scheduler.add_plugin(keeper)
        with keeper.keeping(settings.jobs):
            yield cluster, keeper


def _failure_to_start(where: str, error: BaseException) -> SpkphonError:
    while isinstance(error, RuntimeError) and error.__cause__:  # Dask's own words say only that it failed
        error = error.__cause__
    remedy = "Check cluster.port and the rest of conf/cluster.yaml" if where in QUEUES else "Check the address"
    return fault(f"--cmd {where}", " ".join(str(error).split()).rstrip("."), remedy)


@contextmanager
def _losing_the_scheduler(*also: type[Exception]) -> Iterator[None]:
    lost = (ClosedClientError, CommClosedError, FutureCancelledError, FuturesCancelledError)
    signs: tuple[type[BaseException], ...] = (*lost, *also)
    try:
        yield
    except signs:
        raise fault("--cmd", "the scheduler was lost", _KEPT + "start it and run again") from None


@dataclass
class _RemoteTask:
    """A task that the scheduler holds. Calling it starts a shard."""

    name: str
    client: distributed.Client
    keeper: JobKeeper | None
    patience: int

    def __call__(self, shard: Any) -> Pending:
        with _losing_the_scheduler(OSError):
            return _RemoteShard(start_shard(self.client, self.name, shard), self)

    def wait_for(self, future: distributed.Future[bytes]) -> None:
        staffed = time.monotonic()
        while time.monotonic() - staffed <= self.patience:
            with suppress(TimeoutError):
                distributed.wait(future, timeout=1)
                return
            if self.keeper:
                self.keeper.require_jobs()
            if self.client.status == "running" and self.client.nthreads():
                staffed = time.monotonic()
        remedy = "if jobs started, see log/cluster and cluster.interface" if self.keeper else "start workers"
        raise fault("--cmd", f"no worker for {self.patience} s", f"{_KEPT}{remedy}, or raise cluster.wait_seconds")


@dataclass
class _RemoteShard:
    future: distributed.Future[bytes]
    task: _RemoteTask

    def result(self) -> Any:
        with _losing_the_scheduler(OSError):
            self.task.wait_for(self.future)
        try:
            with _losing_the_scheduler():  # an OSError here is the shard's own, such as a full disk
                return pickle.loads(self.future.result())
        except distributed.KilledWorker:
            raise fault(
                "--cmd", "every worker that tried one shard died", _KEPT + "raise cluster.memory or cluster.walltime"
            ) from None


@contextmanager
def cluster_workers(where: str, settings: ClusterSettings, logs: Path) -> Iterator[Workers]:
    for name in "distributed", "distributed.client", "distributed.gc":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # what matters is raised, or told by the keeper
    warnings.filterwarnings("ignore", "Sending large graph")
    with ExitStack() as stack:
        try:
            cluster, keeper = where, None
            if where in QUEUES:
                cluster, keeper = stack.enter_context(_queue_cluster(where, settings, logs))
            client = stack.enter_context(distributed.Client(cluster, timeout=10))
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise _failure_to_start(where, error) from None
        published: dict[str, weakref.ref[_RemoteTask]] = {}

        def withdraw(names: list[str]) -> None:
            """Free the scheduler of tasks, which hold whole models."""
            with suppress(OSError, ClosedClientError):
                for name in names:
                    del published[name]
                    client.unpublish_dataset(name)

        def submitter(task: Callable[[Any], Any]) -> _RemoteTask:
            withdraw([name for name, remote in published.items() if remote() is None])
            remote = _RemoteTask(f"spkphon-{uuid.uuid4()}", client, keeper, settings.wait_seconds)
            with _losing_the_scheduler(OSError):
                publish_task(client, remote.name, task)
            published[remote.name] = weakref.ref(remote)
            return remote

        stack.callback(lambda: withdraw(list(published)))
        cores = max(settings.jobs * settings.cores, sum(client.nthreads().values()))
        yield Workers(submitter, 2 * cores, remote=True)
