"""How a task and its shards travel to a Dask worker, and results travel back.

All go by cloudpickle, since a worker cannot import a step script. A worker fetches each task once, from the
scheduler and never from another worker, so nodes need no route to each other.
"""

import pickle
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cloudpickle
import distributed
from threadpoolctl import threadpool_limits

from spkphon.parts import load_plugin, loaded_plugins

_FETCHING = threading.Lock()


def publish_task(client: distributed.Client, name: str, task: Callable[[Any], Any]) -> None:
    client.publish_dataset(pickle.dumps((loaded_plugins(), cloudpickle.dumps(task))), name=name)


def start_shard(client: distributed.Client, name: str, shard: Any) -> distributed.Future[bytes]:
    future: distributed.Future[bytes] = client.submit(_run_shard, name, cloudpickle.dumps(shard), pure=False)
    return future


@lru_cache(maxsize=2)
def _fetch_task(name: str) -> Any:
    plugins, task = pickle.loads(distributed.get_client().get_dataset(name))
    for path in plugins:
        load_plugin(path)
    return pickle.loads(task)


def _run_shard(name: str, shard: bytes) -> bytes:
    """Pickled here: Dask's own format can hand back unaligned arrays, on which NumPy rounds differently."""
    with _FETCHING:
        task = _fetch_task(name)
    threadpool_limits(1)
    return bytes(cloudpickle.dumps(task(pickle.loads(shard))))
