"""Tables 1-9 and Figures 3-4 of Yao et al., with the published figures quoted beside ours."""

from pathlib import Path

import numpy as np
import yaml

from spkphon.corpora.summary import GENDER_WORDS, PUBLISHED_TRIALS, trial_counts
from spkphon.evaluation.results import METRICS, Selection
from spkphon.formats.text import read_text
from spkphon.report import cells, plots
from spkphon.report.context import Context
from spkphon.report.table import Picture, Section, Table

_PAPER = yaml.safe_load(read_text(Path(__file__).with_suffix(".yaml")))


def _speakers(context: Context) -> Table:
    index, rows = context.index, []
    for name in index.set_names:
        counts = [
            len(np.unique(index.speakers[(index.sets == name) & (index.genders == g)])) for g in context.results.genders
        ]
        rows.append([name, "/".join(map(str, counts)), _PAPER["speakers"].get(name, cells.ABSENT)])
    return Table("Table 1: speakers", ["Subset", "Ours", "RSR2015 (quoted)"], rows)


def _trials(context: Context) -> Table:
    rows = []
    for name in (name for name in ("dev", "eval") if name in context.index.trials):
        for gender in context.results.genders:
            ours, quoted = trial_counts(context.index, name, gender), PUBLISHED_TRIALS.get((name, gender))
            compared = [cells.ABSENT] * 2
            if quoted:
                compared = ["{:,} / {:,}".format(*quoted), "{:+,} / {:+,}".format(*np.subtract(ours, quoted))]
            rows.append([name, GENDER_WORDS[gender], f"{ours[0]:,}", f"{ours[1]:,}", *compared])
    return Table("Table 2: trials", ["Subset", "Gender", "Target", "Nontarget", "RSR2015 (quoted)", "Difference"], rows)


def _system_rows(context: Context, name: str, system: str) -> list[list[str]]:
    quoted, genders = _PAPER["figures"][name][system].split(), context.results.genders
    ours = [context.results.figures(system, Selection(name, gender)) for gender in genders]
    if not any(ours):
        return [[name, context.title(system), "quoted", *quoted]]

    def gaps(metric: str, cell: str) -> str:
        theirs = dict(zip("mf", cell.split("/")))
        return "/".join(
            cells.number(metric, figures.values[metric] - float(theirs[gender]), "+")
            if figures and theirs.get(gender, "-") != "-"
            else cells.ABSENT
            for gender, figures in zip(genders, ours)
        )

    return [
        [name, context.title(system), "ours", *(cells.values(metric, ours) for metric in METRICS)],
        ["", "", "95% interval", *(cells.spans(metric, ours) for metric in METRICS)],
        ["", "", "quoted", *quoted],
        ["", "", "difference", *map(gaps, METRICS, quoted)],
    ]


def section(context: Context) -> Section:
    genders = context.results.genders
    shape = f"Our cells are {'/'.join(GENDER_WORDS[gender] for gender in genders)}."
    note = f"{shape} Quoted cells are the paper's, male/female on RSR2015."
    tables = [_speakers(context), _trials(context)]
    for title, sets in _PAPER["tables"].items():
        rows = [
            row for name, systems in sets.items() for system in systems for row in _system_rows(context, name, system)
        ]
        tables.append(Table(title, ["Subset", "System", "", *METRICS.values()], rows, note))
    pictures = []
    for number, gender in enumerate(genders, 3):
        if curves := context.curves(_PAPER["curves"], Selection("eval", gender)):
            title = f"Figure {number}: eval, {GENDER_WORDS[gender]}"
            plots.det({title: curves}, context.folder / f"figure{number}.png", context.stamp)
            pictures.append(Picture(f"figure{number}.png", f"{title}. {plots.DET_MARKS}"))
    lines = (
        []
        if context.index.published_counts and not context.index.synthetic
        else ["This corpus is not RSR2015, so a difference from a quoted figure compares corpora, not implementations."]
    )
    return Section("Yao et al. (2019)", lines, tables, pictures)
