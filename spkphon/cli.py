"""The `spkphon` command. Each subcommand imports what it needs, so that the small ones start quickly."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from spkphon import __version__
from spkphon.errors import exit_code, fault, plural
from spkphon.garbage import end_quickly
from spkphon.recipe import copy_recipe, recipe_folder
from spkphon.verifier_cli import add_verifier_commands


def _run(arguments: list[str]) -> None:
    environment = os.environ | {"SPKPHON_PYTHON": sys.executable}
    os.execvpe("bash", ["bash", str(recipe_folder() / "run.sh"), *arguments], environment)


def _init(options: argparse.Namespace) -> None:
    copy_recipe(options.folder)
    print(f"The recipe is in {options.folder}. Edit conf/*.yaml there and run ./run.sh.")


def _validate(options: argparse.Namespace) -> None:
    from spkphon.config.load import load_config
    from spkphon.corpora.prepare import prepare
    from spkphon.corpora.summary import summary
    from spkphon.pipeline.workers import available_cores, local_workers

    config = load_config(options.config, options.set, options.corpus)
    with tempfile.TemporaryDirectory() as scratch, local_workers(available_cores()) as workers:
        prepared = prepare(config.corpus, config.lexicons, Path(options.corpus).resolve(), Path(scratch), workers)
    print(*summary(prepared.index, prepared.warnings), "No faults found.", sep="\n")


def _eval(options: argparse.Namespace) -> None:
    from spkphon.evaluation.metrics import detection
    from spkphon.formats.trials import read_scored_trials

    warnings: list[str] = []
    scores, target, unused = read_scored_trials(options.scores, options.trials, warnings)
    targets = int(target.sum())
    if targets in (0, len(target)):
        raise fault(options.trials, f"holds only {'target' if targets else 'nontarget'} trials", "Give both kinds")
    figures = detection(scores, target) | {"targets": targets, "nontargets": len(target) - targets}
    if unused:
        warnings.append(f"{options.scores} has {plural(unused, 'score')} of no listed trial.")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    text = "EER {eer:.2f}% (convex hull), minDCF08 {min_dcf08:.4f}, minDCF10 {min_dcf10:.4f}"
    print(
        json.dumps(figures)
        if options.json
        else (text + "; {targets:,} target and {nontargets:,} nontarget trials").format(**figures)
    )


def _compare(options: argparse.Namespace) -> None:
    from spkphon.report.compare import compare

    print(compare(options.experiments, options.all_systems, options.out, options.force))
    print(f"\nPages, plots and results.csv: {options.out}")


def _clean(options: argparse.Namespace) -> None:
    from spkphon.pipeline.clean import clean
    from spkphon.pipeline.disk import readable

    for freed in clean(options.folder, options.dry_run):
        for results in freed.results:
            print(f"Keeping all that {results} uses.")
        if freed.earlier_models:
            print(f"Keeping {plural(freed.earlier_models, 'earlier model')}, as make_model-* in the store.")
        for path in freed.left:
            print(f"Keeping {path}, which is not as spkphon wrote it.")
        outputs = plural(freed.outputs, "unused output")
        print(f"{freed.store}: {'would free' if options.dry_run else 'freed'} {readable(freed.size)} in {outputs}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="spkphon", description="Speaker verification with random digit strings.")
    parser.add_argument("--version", action="version", version=f"spkphon {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: object, summary: str, *paths: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(action=action)
        for path in paths:
            own.add_argument(path, type=Path)
        return own

    command("run", None, "run the recipe; takes the options of run.sh")
    command("init", _init, "copy the recipe into a new folder, to edit", "folder")
    validate = command("validate", _validate, "list every fault of a corpus")
    validate.add_argument("corpus")
    validate.add_argument("--config", default="conf/custom.yaml")
    validate.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    evaluate = command("eval", _eval, "EER and minDCF of a Kaldi score file", "scores", "trials")
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    compare = command("compare", _compare, "set experiments side by side, with paired tests against the first")
    compare.add_argument("experiments", nargs="+", metavar="EXP[:SYSTEM]")
    compare.add_argument("--all-systems", action="store_true", help="not only each experiment's primary system")
    compare.add_argument("--out", type=Path, default=Path("exp/comparison"), help="folder for the pages, plots and CSV")
    compare.add_argument("--force", action="store_true", help="replace files there that spkphon did not write")
    clean = command("clean", _clean, "free the disk that no result uses; every model is kept")
    clean.add_argument("folder", nargs="?", type=Path, default=Path("exp"), help="experiments (default: %(default)s)")
    clean.add_argument("--dry-run", action="store_true", help="only say how much it would free")
    add_verifier_commands(commands)
    return parser


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["run"]:
        return exit_code(lambda: _run(sys.argv[2:]))
    end_quickly()
    options = _parser().parse_args()
    return exit_code(lambda: options.action(options))
