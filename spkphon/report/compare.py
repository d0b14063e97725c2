"""Several experiments side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from spkphon.corpora.summary import SYNTHETIC
from spkphon.errors import fault
from spkphon.evaluation.metrics import roc
from spkphon.evaluation.results import METRICS, POOLED, Figures, Results, Selection
from spkphon.files import write_text
from spkphon.formats.owned import owned_folder
from spkphon.formats.text import read_text
from spkphon.report import cells, plots
from spkphon.report.departures import assignment
from spkphon.report.page import write_pages
from spkphon.report.scored_trials import read_scored_trials_of
from spkphon.report.table import Picture, Section, Table, csv_text

_SETTINGS_IN_A_LABEL = 3


@dataclass
class Entrant:
    """One system of one experiment."""

    experiment: Path
    system: str
    results: Results
    synthetic: bool
    settings: dict[str, Any]
    """By dotted key, the corpus's among them."""
    label: str = ""

    @property
    def source(self) -> str:
        return f"{self.experiment}:{self.system}"


def _flat(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key != "title":
            yield prefix + key, value


def _settings(experiment: Path, system: str) -> dict[str, Any]:
    """Those of a fusion are its parts', as a list where they are not all alike."""
    file = experiment / "report" / "config.yaml"
    try:
        config = yaml.safe_load(read_text(file))
        fused = config["systems"][system]["fusion"]["systems"]
        parts = [dict(_flat(config["systems"][part])) for part in fused or [system]]
        settings = dict(_flat(config["corpus"], "corpus."))
    except yaml.YAMLError, KeyError, TypeError, AttributeError:
        raise fault(file, "is not as the run wrote it", "Delete it, and run the experiment again") from None
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if key in part]
        settings[key] = values[0] if values.count(values[0]) == len(values) else values
    return settings | {"fusion.systems": fused}


def _entrants(choice: str, all_systems: bool) -> list[Entrant]:
    """Those that EXP or EXP:SYSTEM means."""
    path, _, system = (choice, "", "") if Path(choice).exists() or ":" not in choice else choice.rpartition(":")
    results, primary, synthetic = read_scored_trials_of(folder := Path(path))
    if system and system not in results.scores:
        raise fault(path, f"has no system '{system}'", f"Choose from {', '.join(results.scores)}")
    names = [system] if system else list(results.scores) if all_systems else [primary]
    return [Entrant(folder, name, results, synthetic, _settings(folder, name)) for name in names]


def _differing(entrants: list[Entrant]) -> list[str]:
    """A setting that only one kind of part has is told by that kind."""
    keys = dict.fromkeys(key for own in entrants for key in own.settings)
    return [key for key in keys if len({repr(own.settings[key]) for own in entrants if key in own.settings}) > 1]


def _label(entrants: list[Entrant]) -> None:
    """By the system's name, if those differ, and by the settings that tell it from others of that name."""
    names = {own.system for own in entrants}
    of_corpus = [key for key in _differing(entrants) if key.startswith("corpus.")]
    for name in names:
        alike = [own for own in entrants if own.system == name]
        keys = dict.fromkeys([*of_corpus, *_differing(alike)])
        for own in alike:
            shown = own.settings | {"corpus.path": Path(own.settings.get("corpus.path") or "").name}
            words = [assignment(key, shown[key]) for key in keys if key in shown]
            if len(words) > _SETTINGS_IN_A_LABEL:
                words[_SETTINGS_IN_A_LABEL - 1 :] = [f"and {len(words) - _SETTINGS_IN_A_LABEL + 1} more"]
            own.label = ", ".join([name] * (len(names) > 1 or not words) + words)
    labels = [own.label for own in entrants]
    for own in entrants:
        own.label = own.label if labels.count(own.label) == 1 else own.source


def _what_differs(entrants: list[Entrant]) -> Table:
    keys = _differing(entrants)
    rows = [
        [own.label, own.source, ", ".join(assignment(key, own.settings[key]) for key in keys if key in own.settings)]
        for own in entrants
    ]
    return Table("The systems compared", ["System", "From", "Settings that are not the same in all"], rows)


def _measured(entrants: list[Entrant], name: str) -> list[tuple[Entrant, Figures, Figures | None]]:
    """Each that was scored on this set, with its figures and, if their trials are the same, the first one's."""
    found = [(own, figures) for own in entrants if (figures := own.results.figures(own.system, Selection(name)))]
    keys = [own.results.facts[name].key for own, _ in found]
    return [(own, figures, found[0][1] if key == keys[0] else None) for (own, figures), key in zip(found, keys)]


def _table(entrants: list[Entrant], name: str) -> Table:
    rows, rivals, measured = [], [], _measured(entrants, name)
    for row, (own, figures, first) in enumerate(measured):
        paired = ["", ""] if not row else cells.difference(figures, first) if first else ["other trials", ""]
        label = own.label + f" (mean of {figures.seeds} seeds)" * (figures.seeds > 1)
        rows.append([label, *(cells.with_interval(metric, figures) for metric in METRICS), *paired])
        rivals += [row] * bool(first)
    header = ["System", *METRICS.values(), "EER minus the first's", "p"]
    notes = [cells.intervals()]
    if keys := _differing(entrants):  # a label may be a mere name, and the table may travel alone
        notes.append(f"Settings that differ between rows: {', '.join(keys)}.")
    if {"training.sets", "training.add_dev_below"}.intersection(keys):
        notes.append("So the rows may not have had the same training speakers.")
    return Table(f"Trials of {name}", header, rows, " ".join(notes), errors=(1, 2, 3), rivals=[rivals])


def _csv(entrants: list[Entrant], names: list[str]) -> str:
    tests = ["eer_minus_first", "eer_minus_first_low", "eer_minus_first_high", "p"]
    rows: list[list[object]] = [
        ["label", "experiment", "system", "set", "targets", "nontargets", *cells.CSV_RATES, *tests, "speech", "seeds"]
    ]
    for name in names:
        for row, (own, figures, first) in enumerate(_measured(entrants, name)):
            paired: list[object] = [""] * len(tests)
            if row and first:
                test = figures.minus(first)
                paired = [figures.values["eer"] - first.values["eer"], test.low, test.high, test.p_value]
            what = own.label, str(own.experiment), own.system, name, figures.targets, figures.nontargets
            speech = "synthetic" if own.synthetic else "recorded"
            rows.append([*what, *cells.csv_rates(figures), *paired, speech, figures.seeds])
    return csv_text(rows)


def compare(choices: list[str], all_systems: bool, folder: Path, force: bool = False) -> str:
    """Write the comparison's pages, plots and results.csv; returns its tables as Markdown."""
    entrants = list({own.source: own for choice in choices for own in _entrants(choice, all_systems)}.values())
    _label(entrants)
    for own in entrants:
        own.results.replicates = entrants[0].results.replicates
    names = [n for n in dict.fromkeys(n for own in entrants for n in own.results.facts) if _measured(entrants, n)]
    if not names:
        raise fault(choices[0], "has no error rates to compare", "Give experiments with target and nontarget trials")
    synthetic = dict.fromkeys(str(own.experiment) for own in entrants if own.synthetic)
    section = Section(
        "Error rates", [f"{path}: {SYNTHETIC}" for path in synthetic], [_table(entrants, n) for n in names]
    )
    differences = Section("What differs", [], [_what_differs(entrants)])
    text = f"{section.markdown()}\n\n{differences.markdown()}"

    # Only folds score bkg, and eval is one of them unless they have a pool of their own.
    wanted = ("folds", "eval") if "folds" in names else (POOLED,) if "bkg" in names else ("dev", "eval")
    plotted = [name for name in wanted if name in names] or names[:1]
    panels = {
        name: {own.label: roc(*t) for own in entrants if (t := own.results.selected(own.system, Selection(name)))}
        for name in plotted
    }
    ranges = {own.label: (f.values["eer"], *f.interval("eer")) for own, f, _ in _measured(entrants, plotted[-1])}
    section.pictures += [Picture("eer.png", ""), Picture("det.png", f"Curves are of the first seed. {plots.DET_MARKS}")]
    stamp = "includes synthetic speech" if synthetic else ""
    banner = "Some of these figures are from synthetic speech." if synthetic else ""
    with owned_folder(folder, force, by="compare") as draft:
        plots.error_bars(ranges, plotted[-1], draft / "eer.png", stamp)
        plots.det(panels, draft / "det.png", stamp)
        write_text(draft / "results.csv", _csv(entrants, names))
        write_pages(draft, "Comparison", banner, [section], [differences])
    return text
