import os
import signal

import pytest

from spkphon.errors import SpkphonError
from spkphon.pipeline import processes
from spkphon.pipeline.workers import local_workers


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(processes, "loaded_plugins", list)  # other tests load some
    if not processes.can_fork():
        pytest.skip("this system runs all shards in threads")
    with local_workers(2) as pool:
        yield pool


def test_shards_come_back_in_order_from_other_processes(workers):
    results = list(workers.in_processes(lambda shard: (shard(), os.getpid()), [lambda n=n: n for n in range(9)]))
    assert [number for number, _ in results] == list(range(9))
    assert os.getpid() not in [process for _, process in results[1:]]


def test_a_plug_in_keeps_work_in_this_process(workers, monkeypatch):
    monkeypatch.setattr(processes, "loaded_plugins", lambda: ["mine.py"])
    assert set(workers.in_processes(lambda _: os.getpid(), range(9))) == {os.getpid()}


def test_an_error_in_a_process_reaches_the_user(workers):
    def task(shard):
        if shard == 5:
            raise SpkphonError("shard 5 is bad")

    with pytest.raises(SpkphonError, match="shard 5 is bad"):
        list(workers.in_processes(task, range(9)))


def test_a_killed_process_is_taken_for_lack_of_memory(workers):
    parent = os.getpid()

    def task(_):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(MemoryError):
        list(workers.in_processes(task, range(9)))
