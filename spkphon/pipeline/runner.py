"""Runs the stages that run.sh lists, in one process: one start-up, one lock and one set of workers."""

import argparse
import logging
import os
import runpy
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from spkphon.config.load import load_config
from spkphon.config.schema import Config
from spkphon.errors import EXIT_INTERRUPTED, SpkphonError, exit_code
from spkphon.pipeline.experiment import Experiment
from spkphon.pipeline.folder import claimed, result_name
from spkphon.pipeline.usage import measured
from spkphon.pipeline.workers import Workers, available_cores, local_workers

log = logging.getLogger("spkphon")


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run.sh", usage="see ./run.sh --help", add_help=False)
    parser.add_argument("--step", nargs=2, action="append", required=True)
    parser.add_argument("--config", default="conf/demo.yaml")
    parser.add_argument("--corpus")
    parser.add_argument("--exp", type=Path)
    parser.add_argument("--stage", type=int, default=0)
    parser.add_argument("--stop-stage", type=int, default=sys.maxsize)
    parser.add_argument("--nj", type=int, default=available_cores())
    parser.add_argument("--cmd", default="local")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args(arguments)
    last = max(int(number) for number, _ in options.step)
    if not 0 <= options.stage <= min(last, options.stop_stage):
        parser.error(f"--stage must be from 0 to {last}, and not after --stop-stage")
    if options.nj < 1:
        parser.error("--nj must be at least 1")
    return options


def _workers(options: argparse.Namespace, config: Config, logs: Path) -> AbstractContextManager[Workers]:
    if options.cmd == "local":
        return local_workers(options.nj)
    if options.cmd not in ("slurm", "sge", "pbs") and "://" not in options.cmd:
        raise SpkphonError(
            f"--cmd {options.cmd} is unknown. Give local, slurm, sge, pbs or an address like tcp://host:8786."
        )
    try:
        from spkphon.pipeline.cluster import cluster_workers
    except ImportError:
        raise SpkphonError("--cmd needs Dask. In the checkout, run: .venv/bin/pip install -e '.[cluster]'") from None
    return cluster_workers(options.cmd, config.cluster, logs / "cluster")


@contextmanager
def _logging_to(handler: logging.Handler, level: int, layout: str) -> Iterator[None]:
    handler.setLevel(level)
    handler.setFormatter(logging.Formatter(layout))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _run_stage(experiment: Experiment, number: int, script: Path, logs: Path) -> None:
    step, started = runpy.run_path(str(script)), time.perf_counter()
    print(f"Stage {number}: {step['__doc__'].splitlines()[0]}", flush=True)
    with (
        (logs / f"{number}_{script.stem}.log").open("a", encoding="utf-8") as file,
        _logging_to(logging.StreamHandler(file), logging.DEBUG, "%(asctime)s %(message)s"),
        measured(experiment, script.stem),
    ):
        try:
            step["run"](experiment)
        except SpkphonError as error:
            log.debug("error: %s", error)
            raise
        experiment.publish(script.stem)
        log.info("done in %.1f s", time.perf_counter() - started)


def run(arguments: list[str]) -> None:
    options = _options(arguments)
    steps = [(int(number), Path(script)) for number, script in options.step]
    config = load_config(options.config, options.set, options.corpus, with_cluster=options.cmd != "local")
    log.setLevel(logging.DEBUG)
    logging.raiseExceptions = False  # a full disk is reported once, by the write that fails
    with (
        claimed(options.exp, result_name(options.config, options.set)) as folders,
        _logging_to(logging.StreamHandler(sys.stdout), logging.INFO, "  %(message)s"),
        _workers(options, config, logs := folders.results / "log") as workers,
    ):
        logs.mkdir(parents=True, exist_ok=True)
        experiment = Experiment(config, folders, workers, {script.stem: number for number, script in steps})
        if options.stage:
            experiment.require_stages_before(options.stage)
        for number, script in steps:
            if options.stage <= number <= options.stop_stage:
                _run_stage(experiment, number, script, logs)
        report = folders.results / "report"
        if report.exists():
            print("", *experiment.store.facts(experiment.plan.report)["summary"], sep="\n")
            print(f"\nReport: {report / 'results.md'} and {report / 'index.html'}")
        print(f"Results: {folders.results}")


def _end_with_parent(parent: int) -> None:
    """If run.sh is killed outright, do not go on unseen and keep the experiment locked."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(EXIT_INTERRUPTED)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(exit_code(lambda: run(sys.argv[1:])))
