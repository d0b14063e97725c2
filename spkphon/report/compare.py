"""Several experiments side by side."""

from pathlib import Path

from spkphon.corpora.summary import SYNTHETIC
from spkphon.errors import fault
from spkphon.evaluation.metrics import roc
from spkphon.evaluation.results import METRICS, Results, Selection
from spkphon.formats import storage
from spkphon.report import cells, plots
from spkphon.report.page import write_pages
from spkphon.report.table import Picture, Section, Table

SCORED_TRIALS = "scored_trials.npz"


def _systems(choice: str, all_systems: bool) -> tuple[list[tuple[str, str, Results]], bool]:
    """The label, name and results of each system that EXP or EXP:SYSTEM means, and whether they are synthetic."""
    folder, _, system = (choice, "", "") if Path(choice).exists() or ":" not in choice else choice.rpartition(":")
    if not (file := Path(folder, "report", SCORED_TRIALS)).is_file():
        raise fault(folder, "holds no finished report", "Run the experiment through stage 9")
    stored = storage.load(file)
    results = Results(stored["facts"], stored["scores"], stored["replicates"])
    if system and system not in results.scores:
        raise fault(folder, f"has no system '{system}'", f"Choose from {', '.join(results.scores)}")
    names = [system] if system else list(results.scores) if all_systems else [stored["primary"]]
    return [(f"{Path(folder)}:{name}", name, results) for name in names], stored["synthetic"]


def compare(choices: list[str], all_systems: bool, folder: Path) -> str:
    """Write the comparison's pages and DET plot; returns its tables as Markdown."""
    found = [_systems(choice, all_systems) for choice in choices]
    systems, synthetic = (
        [system for own, _ in found for system in own],
        [c for c, (_, made) in zip(choices, found) if made],
    )
    for _, _, results in systems:
        results.replicates = systems[0][2].replicates
    tables, panels = [], {}
    for name in dict.fromkeys(name for _, _, results in systems for name in results.facts):
        measured = [
            (label, r.facts[name].key, f) for label, system, r in systems if (f := r.figures(system, Selection(name)))
        ]
        rows = []
        for label, key, figures in measured:
            _, first_key, first = measured[0]
            paired = (
                ["", ""]
                if figures is first
                else cells.difference(figures, first)
                if key == first_key
                else ["other trials", ""]
            )
            rows.append([label, *(cells.with_interval(metric, figures) for metric in METRICS), *paired])
        tables.append(Table(name, ["System", *METRICS.values(), "EER minus the first's", "p"], rows, cells.INTERVALS))
        if name in ("dev", "eval") and rows:
            panels[name] = {
                label: roc(*t) for label, system, r in systems if (t := r.selected(system, Selection(name)))
            }
    if not panels:
        raise fault(choices[0], "has no error rates to compare", "Give experiments with target and nontarget trials")
    if (folder / SCORED_TRIALS).exists():
        raise fault(folder, "holds an experiment's own report", "Choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    plots.det(panels, folder / "det.png", "includes synthetic speech" if synthetic else "")
    section = Section("Error rates", [f"{choice}: {SYNTHETIC}" for choice in synthetic], tables)
    text = section.markdown()
    section.pictures.append(Picture("det.png", plots.DET_MARKS))
    write_pages(
        folder, "Comparison", "Some of these figures are from synthetic speech." if synthetic else "", [section]
    )
    return text
