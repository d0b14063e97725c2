"""The command line of a step, which follows from its signature."""

import argparse
import logging
import os
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from spkphon.config.load import load_config
from spkphon.errors import exit_code
from spkphon.garbage import end_quickly
from spkphon.pipeline import logs
from spkphon.pipeline.by_hand import dealt, run_by_hand, usage_of
from spkphon.pipeline.run import ongoing
from spkphon.pipeline.step import Step, remember
from spkphon.pipeline.workers import ONE_THREAD, available_cores, chosen_workers

log = logging.getLogger(__name__)

_BY_HAND_CONFIG = "conf/custom.yaml"


def _cores(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def _place(text: str) -> str:
    if text not in ("local", "slurm", "sge", "pbs") and "://" not in text:
        raise argparse.ArgumentTypeError(
            f"{text} is unknown. Give local, slurm, sge, pbs or an address like tcp://host:8786"
        )
    return text


def add_run_options(parser: argparse.ArgumentParser, for_experiment: bool = True) -> None:
    add = parser.add_argument
    add(
        "--config",
        metavar="FILE",
        help=f"the settings; by hand, those of its primary system (default: {_BY_HAND_CONFIG})",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting; may be repeated")
    add("--nj", type=_cores, default=available_cores(), metavar="N", help="local cores to use (default: all)")
    add("--cmd", type=_place, default="local", metavar="WHERE", help="local, slurm, sge, pbs, or a Dask scheduler")
    add("--force", action="store_true", help="replace files that spkphon did not write, or that were changed")
    if for_experiment:
        meaning = "without paths: the experiment's sweep, as for run.sh"
        add("--sweep", action="append", dest="set", type="sweep={}".format, metavar="KEY=A,B", help=meaning)
        add("--corpus", metavar="PATH", help="without paths: the experiment's corpus, as for run.sh")
        add("--exp", type=Path, metavar="DIR", help="without paths: the experiment's folder, as for run.sh")


def _described(name: str, meaning: str) -> str:
    return textwrap.fill(
        meaning, 100, initial_indent=f"  {name:<12}", subsequent_indent=" " * 14, break_on_hyphens=False
    )


def step_parser(step: Step, description: str) -> argparse.ArgumentParser:
    paths = []
    for name, own in step.inputs.items():
        if own.positional:
            files = ", ".join(dict.fromkeys(own.reads.patterns))
            paths.append(_described(name.upper(), own.reads.meaning + f"; reads {files}" * bool(files)))
    paths.append(_described("OUT", "the folder to write"))
    keys = ", ".join(own.key or "all" for own in step.settings.values())
    in_experiment = step.stage >= 0
    parser = argparse.ArgumentParser(
        usage=f"%(prog)s [options] {usage_of(step)}"
        + "\n       %(prog)s --config FILE [--corpus PATH] [--exp DIR] [options]" * in_experiment,
        description="\n".join([description.strip(), "", "paths:", *paths]),
        epilog=f"Settings that it reads (docs/configuration.md): {keys}." if keys else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="*", help=argparse.SUPPRESS)
    add_run_options(parser, in_experiment)
    for name, own in step.inputs.items():
        if not own.positional:
            action = "append" if own.many else "store"
            flag = f"--{name.replace('_', '-')}"
            parser.add_argument(
                flag, action=action, default=[] if own.many else None, metavar="PATH", help=own.reads.meaning
            )
    for name, (option, default) in step.options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true", help=option.meaning)
        elif isinstance(default, tuple):
            parser.add_argument(flag, type=lambda text: text.split(","), default=(), metavar="A,B", help=option.meaning)
        else:
            choices = ("m", "f") if name == "gender" else None
            parser.add_argument(flag, type=type(default), default=default, choices=choices, help=option.meaning)
    return parser


def one_thread_each() -> None:
    """Shards already fill the cores, and one BLAS thread for each makes results the same for any --nj."""
    if any(os.environ.get(name) != "1" for name in ONE_THREAD):
        from threadpoolctl import threadpool_limits

        os.environ.update(ONE_THREAD)  # for libraries that load later
        threadpool_limits(1)


def _run(step: Step, parser: argparse.ArgumentParser, settings: Sequence[str]) -> None:
    options = parser.parse_intermixed_args()
    of_experiment = getattr(options, "exp", None) or getattr(options, "corpus", None)
    if options.paths and of_experiment:
        parser.error("give either paths, or --corpus and --exp")
    if not options.paths and (not options.config or step.stage < 0):
        parser.error(f"give {usage_of(step)}" + ", or an experiment's --config" * (step.stage >= 0))
    one_thread_each()
    with logs.to_terminal():
        if not options.paths:
            remember(step)
            with ongoing() as run:
                run.step(step, run.config(options, settings), options)
            return
        config = load_config(options.config or _BY_HAND_CONFIG, [*settings, *options.set], None, options.cmd != "local")
        for key in (assignment.partition("=")[0] for assignment in options.set):
            if not step.reads_setting(key):
                log.warning("%s has no effect on this step; its --help lists the settings that it reads.", key)
        *paths, out = options.paths
        system = config.systems[config.parts(config.primary)[0]]
        values = step.values(config, system, {name: getattr(options, name) for name in step.options})
        given = {name: getattr(options, name, None) for name in step.inputs} | dealt(step, paths)
        with chosen_workers(options.cmd, options.nj, config.cluster, Path(out, "log")) as workers:
            run_by_hand(step, given, Path(out), values, workers, options.force)


def main(step: Step, description: str | None = None, settings: Sequence[str] = ()) -> NoReturn:
    """Run a step as a command. `settings` are assignments that come before those of --set."""
    end_quickly()
    parser = step_parser(step, description or step.description)
    sys.exit(exit_code(lambda: _run(step, parser, settings)))
