"""The report of a run: which sections it has, in which order."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from spkphon import __version__
from spkphon.arrays import Array
from spkphon.config.schema import Config
from spkphon.corpora.index import Index
from spkphon.corpora.summary import SYNTHETIC, summary
from spkphon.evaluation.results import Results, Selection, TrialFacts, pools_of
from spkphon.files import write_lines, write_text
from spkphon.report import claims, departures, details, novoselov2014, overview, seeds, sweep, yao2019
from spkphon.report.context import Context
from spkphon.report.doubts import DOUBTFUL_SPEAKERS, verdicts
from spkphon.report.page import write_pages
from spkphon.report.scored_trials import write_scored_trials
from spkphon.report.table import Section, Table
from spkphon.sharding import Mapper
from spkphon.takes import Cuts

_PAPERS = {"yao2019": yao2019.section, "novoselov2014": novoselov2014.section}
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile")


def _provenance(times: dict[str, float]) -> Section:
    versions = {"spkphon": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    rows = [[stage, f"{seconds:.1f}"] for stage, seconds in times.items() if stage != "report"]
    table = Table(
        "Time by stage", ["Stage", "Seconds"], rows, "A stage that found its outputs stored took almost none."
    )
    return Section("This run", [", ".join(f"{name} {version}" for name, version in versions.items())], [table])


def write_report(
    folder: Path,
    *,
    config: Config,
    index: Index,
    name: str,
    warnings: list[str],
    folded: list[str],
    scores: dict[str, dict[str, Array]],
    repeats: dict[str, list[dict[str, Array]]],
    cuts: Cuts,
    suspects: list[str],
    doubts: list[str],
    facts: dict[str, list[dict[str, Any]]],
    times: dict[str, float],
    mapper: Mapper,
) -> list[str]:
    """Returns the lines with which the run ends.

    `folded` are the sets that are in folds, `scores` are by system and list, and `facts` are as in Context.
    """
    lists = {own: TrialFacts.of(index, own) for own in index.trials if any(own in found for found in scores.values())}
    results = Results(lists, scores, config.report.replicates, pools_of(lists, folded), repeats)
    write_scored_trials(folder, results, config.primary, index.synthetic)
    context = Context(config, index, results, facts, folder)

    def measure(selection: Selection) -> None:
        for system in config.systems:
            overview.add_calibration(context, system, selection)

    list(mapper(measure, overview.selections(context)))  # kept for the sections below
    sections = [
        sweep.section(context),
        *(_PAPERS[paper](context) for paper in config.report.tables),
        claims.section(context),
        overview.error_rates(context),
        seeds.section(context),
        overview.calibration(context),
        details.errors(context),
        details.floored(context),
        details.prompt_check(context),
        details.alignments(context, cuts, suspects),
        Section("Data", summary(index, warnings)),
        departures.section(context),
        _provenance(times),
    ]
    resolved = yaml.safe_dump(config.model_dump(mode="json", exclude={"cluster"}), sort_keys=False, allow_unicode=True)
    write_text(folder / "config.yaml", resolved)
    write_text(folder / "results.csv", overview.results_csv(context))
    write_pages(folder, f"Speaker verification on {name}", SYNTHETIC if index.synthetic else "", sections, resolved)
    write_lines(folder / DOUBTFUL_SPEAKERS, doubts)
    notes = verdicts(doubts) + [note for own in context.recorded("", "notes") for note in own]
    return [*overview.headline(context), *overview.threshold_lines(context), *notes, *[SYNTHETIC] * index.synthetic]
