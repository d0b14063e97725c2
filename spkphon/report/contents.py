"""The report of a run: which sections it has, in which order."""

from pathlib import Path
from typing import Any

import yaml

from spkphon.arrays import Array
from spkphon.config.schema import Config
from spkphon.corpora.index import Index
from spkphon.corpora.summary import SYNTHETIC, summary
from spkphon.evaluation.results import Results, Selection, TrialFacts, pools_of
from spkphon.files import write_lines, write_text
from spkphon.report import claims, details, novoselov2014, opening, overview, provenance, seeds, sweep, yao2019
from spkphon.report.context import Context, folded_sets
from spkphon.report.doubts import DOUBTFUL_SPEAKERS, verdicts
from spkphon.report.page import write_pages
from spkphon.report.scored_trials import write_scored_trials
from spkphon.report.table import Section
from spkphon.sharding import Mapper
from spkphon.takes import Cuts

_PAPERS = {"yao2019": yao2019.section, "novoselov2014": novoselov2014.section}


def write_report(
    folder: Path,
    *,
    config: Config,
    index: Index,
    name: str,
    warnings: list[str],
    folds: Array,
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

    `scores` are by system and list, `doubts` are the lines of doubtful_speakers.txt, and the rest is as in Context.
    """
    lists = {own: TrialFacts.of(index, own) for own in index.trials if any(own in found for found in scores.values())}
    results = Results(lists, scores, config.report.replicates, pools_of(lists, folded_sets(index, folds)), repeats)
    write_scored_trials(folder, results, config.primary, index.synthetic)
    context = Context(config, index, folds, results, facts, folder)

    def measure(selection: Selection) -> None:
        for system in config.systems:
            overview.add_calibration(context, system, selection)

    list(mapper(measure, overview.selections(context)))  # kept for the sections below
    answer = [opening.systems(context), opening.attention(context, warnings, suspects, verdicts(doubts))]
    answer.append(sweep.section(context))
    detail = [
        overview.error_rates(context),
        *(_PAPERS[paper](context) for paper in config.report.tables),
        claims.section(context),
        seeds.section(context),
        overview.calibration(context),
        details.errors(context),
        details.floored(context),
        details.prompt_check(context),
        details.alignments(context, cuts, suspects),
        Section("Data", summary(index, warnings)),
        provenance.settings(context),
        provenance.this_run(times),
    ]
    resolved = yaml.safe_dump(config.model_dump(mode="json", exclude={"cluster"}), sort_keys=False, allow_unicode=True)
    write_text(folder / "config.yaml", resolved)
    write_text(folder / "results.csv", overview.results_csv(context))
    banner = SYNTHETIC if index.synthetic else ""
    write_pages(folder, f"Speaker verification on {name}", banner, answer, detail, resolved)
    write_lines(folder / DOUBTFUL_SPEAKERS, doubts)
    notes = [*opening.threshold_lines(context), *verdicts(doubts), *context.notes("")]
    return [*opening.headline(context), *notes, *[SYNTHETIC] * index.synthetic]
