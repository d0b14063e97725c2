"""What a queue job runs: find a network that reaches the submit host, then serve as a Dask worker on it."""

import argparse
import asyncio
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import distributed
from distributed.comm.addressing import get_address_host_port
from distributed.core import Server

from spkphon.errors import exit_code, fault

STATUS_PAGE = "127.0.0.1:0"
"""Dask always opens an HTTP server, which has no TLS. It is bound here, and closed at once."""
_ATTEMPT_SECONDS = 5
_PATIENCE_SECONDS = 15


def _route(security: distributed.Security, scheduler: str) -> str | OSError:
    """This node's address on the way to the scheduler. TLS shows that it is ours, and no namesake on another net."""
    context = security.get_connection_args("worker")["ssl_context"]
    try:
        with (
            socket.create_connection(get_address_host_port(scheduler), _ATTEMPT_SECONDS) as plain,
            context.wrap_socket(plain) as connection,
        ):
            return str(connection.getsockname()[0])
    except OSError as error:
        return error


def first_reachable(schedulers: list[str], security: distributed.Security, patience: float) -> tuple[str, str]:
    """The first of the scheduler's addresses that answers, and this node's own address on that network."""
    deadline = time.monotonic() + patience
    with ThreadPoolExecutor(len(schedulers)) as pool:
        while True:
            routes = dict(zip(schedulers, pool.map(partial(_route, security), schedulers)))
            for scheduler, route in routes.items():
                if isinstance(route, str):
                    return scheduler, route
            if time.monotonic() >= deadline:
                tried = ", ".join(f"{scheduler} ({error})" for scheduler, error in routes.items())
                raise fault(
                    socket.gethostname(),
                    f"cannot connect to the submit host at {tried}",
                    "Leave cluster.interface empty, or name the submit host's interface to the nodes. If a firewall "
                    "is in the way, set cluster.port to an open port, or start the run inside a job",
                )
            time.sleep(1)


async def _require_way_back(scheduler: str, host: str, security: distributed.Security) -> None:
    """The scheduler connects to a worker to collect results, and would try for ever if it could not."""
    async with (
        Server({}) as listener,
        distributed.rpc(scheduler, connection_args=security.get_connection_args("worker")) as remote,
    ):
        await listener.listen(f"tls://{host}:0", **security.get_listen_args("worker"))
        call_back = remote.broadcast(msg={"op": "identity"}, workers=[listener.address])
        try:
            await asyncio.wait_for(call_back, _PATIENCE_SECONDS)
        except OSError:
            raise fault(
                socket.gethostname(),
                f"the submit host cannot connect back to {listener.address}",
                "Set cluster.interface to a network with no firewall on the nodes, or start the run inside a job",
            ) from None


async def _serve(options: argparse.Namespace) -> None:
    security = distributed.Security(
        require_encryption=True, tls_ca_file=options.key, tls_worker_cert=options.key, tls_worker_key=options.key
    )
    scheduler, host = first_reachable(options.schedulers, security, _PATIENCE_SECONDS)
    await _require_way_back(scheduler, host, security)
    async with distributed.Worker(
        scheduler,
        name=options.name,
        nthreads=options.cores,
        host=host,
        protocol="tls",
        security=security,
        dashboard_address=STATUS_PAGE,
        memory_limit=0,  # the queue enforces it; near a limit of its own, Dask would pause for ever
        death_timeout=2 * _PATIENCE_SECONDS,
    ) as worker:
        worker.http_server.stop()
        await worker.finished()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schedulers", nargs="+", help="the scheduler's addresses, best first")
    parser.add_argument("--name", required=True)
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--key", required=True, help="the run's TLS key and certificate")
    asyncio.run(_serve(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(exit_code(main))
