"""Several experiments side by side."""

from pathlib import Path

from spkphon.corpora.summary import SYNTHETIC
from spkphon.errors import fault
from spkphon.evaluation.metrics import roc
from spkphon.evaluation.results import METRICS, Results, Selection
from spkphon.formats.owned import owned_folder
from spkphon.report import cells, plots
from spkphon.report.page import write_pages
from spkphon.report.scored_trials import read_scored_trials_of
from spkphon.report.table import Picture, Section, Table


def _systems(choice: str, all_systems: bool) -> tuple[list[tuple[str, str, Results]], bool]:
    """The label, name and results of each system that EXP or EXP:SYSTEM means, and whether they are synthetic."""
    folder, _, system = (choice, "", "") if Path(choice).exists() or ":" not in choice else choice.rpartition(":")
    results, primary, synthetic = read_scored_trials_of(Path(folder))
    if system and system not in results.scores:
        raise fault(folder, f"has no system '{system}'", f"Choose from {', '.join(results.scores)}")
    names = [system] if system else list(results.scores) if all_systems else [primary]
    return [(f"{Path(folder)}:{name}", name, results) for name in names], synthetic


def compare(choices: list[str], all_systems: bool, folder: Path, force: bool = False) -> str:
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
    section = Section("Error rates", [f"{choice}: {SYNTHETIC}" for choice in synthetic], tables)
    text = section.markdown()
    section.pictures.append(Picture("det.png", plots.DET_MARKS))
    with owned_folder(folder, force, by="compare") as draft:
        plots.det(panels, draft / "det.png", "includes synthetic speech" if synthetic else "")
        banner = "Some of these figures are from synthetic speech." if synthetic else ""
        write_pages(draft, "Comparison", banner, [section])
    return text
