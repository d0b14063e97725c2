"""The sections that cover every system: error rates and calibration."""

from collections.abc import Iterator

import numpy as np

from spkphon.backend.calibration import FLOOR
from spkphon.corpora.summary import GENDER_WORDS
from spkphon.evaluation.metrics import supports, threshold_at
from spkphon.evaluation.results import METRICS, Figures, Selection, calibration_figures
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
    bounds = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]
    rows: list[list[object]] = [
        ["system", "set", "gender", "targets", "nontargets", "floored", *bounds, *_CALIBRATION, "speech"]
    ]
    for system, selection, figures in _measured(context):
        row = [
            system,
            selection.set,
            GENDER_WORDS[selection.gender],
            figures.targets,
            figures.nontargets,
            figures.floored,
        ]
        row += [value for metric in METRICS for value in (figures.values[metric], *figures.interval(metric))]
        rows.append(
            [
                *row,
                *(figures.values.get(name, "") for name in _CALIBRATION),
                "synthetic" if context.index.synthetic else "recorded",
            ]
        )
    return csv_text(rows)


def headline(context: Context) -> list[str]:
    """Both genders together, for the terminal."""
    names, width = list(context.results.facts), max(map(len, [*context.config.systems, "EER (%)"]))
    rows = [["EER (%)", *names]] + [
        [system, *(cells.values("eer", [context.results.figures(system, Selection(name))]) for name in names)]
        for system in context.config.systems
    ]
    return [
        label.ljust(width) + "".join(cell.rjust(max(8, len(name) + 2)) for cell, name in zip(row, names))
        for label, *row in rows
    ]


def threshold_lines(context: Context) -> list[str]:
    return [
        "The default threshold of {system} is {llr:.2f}, set on {set_on}. On {tested_on}, it accepts"
        " {false_accepts:.2f}% of impostors and rejects {false_rejects:.2f}% of owners.".format(
            system=context.config.primary, **found
        )
        for found in context.recorded(context.config.primary, "threshold")
    ]


def error_rates(context: Context) -> Section:
    results, primary = context.results, context.config.primary
    header = ["System", "Gender", *METRICS.values(), "Target", "Nontarget"]
    tables = {
        name: Table(
            f"Trials of {', '.join(results.pools.get(name, [name]))}" + ", pooled" * (name in results.pools),
            header,
            [],
            cells.INTERVALS,
        )
        for name in results.facts
    }
    versus = Table(
        f"Each system minus {primary}", ["System", "Set", "EER difference", "p"], [], "Paired bootstrap over speakers."
    )
    for system, selection, figures in _measured(context):
        counts = [f"{figures.targets:,}", f"{figures.nontargets:,}"]
        rates = [cells.with_interval(metric, figures) for metric in METRICS]
        tables[selection.set].rows.append([system, GENDER_WORDS[selection.gender], *rates, *counts])
        if system != primary and not selection.gender and (base := results.figures(primary, selection)):
            versus.rows.append([system, selection.set, *cells.difference(figures, base)])
    shown = [primary, *(system for system in context.config.systems if system != primary)][:_MOST_CURVES]
    panels = {name: curves for name in ("dev", "eval") if (curves := context.curves(shown, Selection(name)))}
    if not panels:
        return Section("Error rates", ["No set has both target and nontarget trials."])
    plots.det(panels, context.folder / "det.png", context.stamp)
    fusions = [
        name for name, own in context.config.systems.items() if own.fusion.systems and "bkg" not in results.facts
    ]
    lines = [
        f"The weights of {name} were trained on dev, so its dev figures are a little optimistic." for name in fusions
    ]
    return Section(
        "Error rates", lines, [*tables.values(), versus], [Picture("det.png", f"DET curves. {plots.DET_MARKS}")]
    )


def _thresholds(context: Context, system: str) -> Iterator[list[str]]:
    dev, held_out = (context.results.selected(system, Selection(name)) for name in ("dev", "eval"))
    impostors = dev[0][~dev[1] & (dev[0] > FLOOR)] if dev else np.zeros(0)
    for rate in context.config.report.false_accept_rates if dev else []:
        row = [system, f"{100 * rate:g}"]
        if not supports(rate, len(impostors)):
            yield [*row, f"refused: {len(impostors):,} nontarget dev trials are too few", "", ""]
            continue
        threshold, errors = threshold_at(rate, impostors), [cells.ABSENT] * 2
        if held_out:
            accepted, target = held_out[0] >= threshold, held_out[1]
            errors = [f"{100 * accepted[~target].mean():.2f}", f"{100 * (1 - accepted[target].mean()):.2f}"]
        yield [*row, f"{threshold:.2f}", *errors]


def calibration(context: Context) -> Section:
    costs = [
        [system, selection.set, *(f"{figures.values[name]:.3f}" for name in _CALIBRATION)]
        for system, selection, figures in _measured(context)
        if not selection.gender and selection.set in ("dev", "eval") and "cllr" in figures.values
    ]
    raw = [system for system in context.config.systems if not context.calibrated(system)]
    lines = [f"Not calibrated, for want of usable dev scores: {', '.join(raw)}."] if raw else []
    lines += threshold_lines(context)
    header = ["System", "Stated false accepts (%)", "Threshold from dev", "Eval false accepts (%)", "Eval misses (%)"]
    primary = context.config.primary
    return Section(
        "Calibration",
        lines,
        [
            Table(
                "Costs of the log-likelihood ratios",
                ["System", "Set", *_CALIBRATION.values()],
                costs,
                "Calibration is trained on dev; only eval tests it.",
            ),
            Table(
                "Thresholds",
                header,
                list(_thresholds(context, primary)),
                "A rate needs ten false accepts on dev to stand on.",
            ),
        ],
    )
