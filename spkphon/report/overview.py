"""The sections that cover every system: error rates and calibration."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.backend.calibration import FLOOR
from spkphon.corpora.summary import GENDER_WORDS
from spkphon.evaluation.metrics import supports, threshold_at
from spkphon.evaluation.results import METRICS, POOLED, Figures, Selection, calibration_figures
from spkphon.report import cells, plots
from spkphon.report.context import Context
from spkphon.report.table import Picture, Section, Table, csv_text

_CALIBRATION = {"act_dcf08": "actDCF08", "act_dcf10": "actDCF10", "cllr": "Cllr", "min_cllr": "min Cllr"}
_MOST_CURVES = 10


def selections(context: Context) -> list[Selection]:
    genders = dict.fromkeys(["", *context.results.genders])
    return [Selection(name, gender) for name in context.results.facts for gender in genders]


def _measured(context: Context) -> Iterator[tuple[str, Selection, Figures]]:
    for selection in selections(context):
        for system in context.config.systems:
            if figures := context.results.figures(system, selection):
                yield system, selection, figures


def add_calibration(context: Context, system: str, selection: Selection) -> None:
    figures, trials = context.results.figures(system, selection), context.results.selected(system, selection)
    if figures and trials and context.calibrated(system):
        figures.values |= calibration_figures(*trials)


def results_csv(context: Context) -> str:
    counts = "targets", "nontargets", "floored"
    rows: list[list[object]] = [
        ["system", "set", "gender", *counts, *cells.CSV_RATES, *_CALIBRATION, "speech", "seeds"]
    ]
    speech = "synthetic" if context.index.synthetic else "recorded"
    for system, selection, figures in _measured(context):
        what = system, selection.set, GENDER_WORDS[selection.gender], figures.targets, figures.nontargets
        costs = (figures.values.get(name, "") for name in _CALIBRATION)
        rows.append([*what, figures.floored, *cells.csv_rates(figures), *costs, speech, figures.seeds])
    return csv_text(rows)


def _rates(context: Context, name: str) -> Table:
    """Everyone together, and then each gender."""
    rows, rivals = list[list[str]](), defaultdict[str, list[int]](list)
    for selection in (own for own in selections(context) if own.set == name):
        for system in context.ranked:
            if figures := context.results.figures(system, selection):
                rates = [cells.with_interval(metric, figures) for metric in METRICS]
                counts = f"{figures.targets:,}", f"{figures.nontargets:,}"
                rivals[selection.gender].append(len(rows))
                rows.append([context.with_seeds(system, figures), GENDER_WORDS[selection.gender], *rates, *counts])
    title = f"Trials of {', '.join(context.lists(name))}" + ", pooled" * (name in context.results.pools)
    header = ["System", "Gender", *METRICS.values(), "Target", "Nontarget"]
    return Table(
        title,
        header,
        rows,
        cells.intervals(context.results.seeds),
        (2, 3, 4),
        list(rivals.values()),
    )


def _paired_tests(context: Context) -> Table:
    results, primary, rows = context.results, context.config.primary, []
    for name in context.shown_sets:
        base = results.figures(primary, Selection(name))
        for system in context.ranked:
            if base and system != primary and (figures := results.figures(system, Selection(name))):
                rows.append([system, name, *cells.difference(figures, base)])
    header = ["System", "Set", "EER difference", "p"]
    note = f"Paired bootstrap over speakers{' and seeds' * (results.seeds > 1)}."
    return Table(f"Each system minus {primary}", header, rows, note)


def error_rates(context: Context) -> Section:
    systems = context.config.systems
    shown = list(dict.fromkeys([context.config.primary, *context.ranked]))[:_MOST_CURVES]
    names = [name for name in context.shown_sets if name not in context.results.pools or name == context.tuning_set]
    panels = {name: curves for name in names if (curves := context.curves(shown, Selection(name)))}
    if not panels:
        return Section("Error rates", ["No set has both target and nontarget trials."])
    plots.det(panels, context.folder / "det.png", context.stamp)
    which = f" of {shown[0]} and the best {len(shown) - 1} others" * (len(shown) < len(systems))
    which += ", at the first seed" * (context.results.seeds > 1)
    tables = [_paired_tests(context), *(_rates(context, name) for name in context.results.facts)]
    return Section("Error rates", [], tables, [Picture("det.png", f"DET curves{which}. {plots.DET_MARKS}")])


def _held_out(context: Context, impostor: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Scores and labels on which to try a threshold, after the tuning trials that may set it: eval, or each fold."""
    results, primary, lists = context.results, context.config.primary, context.lists(context.tuning_set)
    if "eval" not in context.folded and (trials := results.selected(primary, Selection("eval"))):
        yield impostor, *trials
    elif context.folded and (trials := results.selected(primary, Selection(context.tuning_set))):
        folds = np.concatenate([context.folds[context.index.trials[name].test] for name in lists])
        for fold, rows in groups(folds):
            yield impostor & (folds != fold), trials[0][rows], trials[1][rows]


def _thresholds(context: Context) -> Table:
    primary, rows = context.config.primary, []
    set_on = "the folds" if context.folded else "dev"
    is_eval_apart = "eval" in context.results.facts and "eval" not in context.folded
    tried_on = "eval" if is_eval_apart or not context.folded else "each fold, at the threshold of the others"
    if tuning := context.results.selected(primary, Selection(context.tuning_set)):
        scores, impostor = tuning[0], ~tuning[1] & (tuning[0] > FLOOR)
        held_out = list(_held_out(context, impostor))
        for rate in context.config.report.false_accept_rates:
            row = [primary, f"{100 * rate:g}"]
            if not supports(rate, int(impostor.sum())):
                rows.append([*row, f"refused: {impostor.sum():,} nontarget trials are too few", "", ""])
                continue
            errors = [cells.ABSENT] * 2
            if held_out and all(supports(rate, setting.sum()) for setting, _, _ in held_out):
                accepted = np.concatenate([own >= threshold_at(rate, scores[setting]) for setting, own, _ in held_out])
                target = np.concatenate([labels for _, _, labels in held_out])
                errors = [f"{100 * accepted[~target].mean():.2f}", f"{100 * (1 - accepted[target].mean()):.2f}"]
            rows.append([*row, f"{threshold_at(rate, scores[impostor]):.2f}", *errors])
    header = ["System", "Stated false accepts (%)", "Threshold", "False accepts (%)", "Misses (%)"]
    note = f"Set on {set_on}, where a rate needs ten false accepts to stand on; errors are those of {tried_on}."
    return Table("Thresholds", header, rows, note)


def calibration(context: Context) -> Section:
    names = [name for name in context.shown_sets if name != POOLED or name == context.tuning_set]
    costs = [
        [system, selection.set, *(f"{figures.values[name]:.3f}" for name in _CALIBRATION)]
        for system, selection, figures in _measured(context)
        if not selection.gender and selection.set in names and "cllr" in figures.values
    ]
    raw = [system for system in context.config.systems if not context.calibrated(system)]
    lines = [f"Raw scores, which have no costs here: {', '.join(raw)}."] if raw else []
    note = "Each fold is calibrated on the others." if context.folded else "Calibration is trained on dev."
    table = Table("Costs of the log-likelihood ratios", ["System", "Set", *_CALIBRATION.values()], costs, note)
    return Section("Calibration", lines, [_thresholds(context), table])
