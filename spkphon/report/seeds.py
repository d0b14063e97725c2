"""How far each system's error moves from seed to seed."""

from spkphon.evaluation.results import Selection
from spkphon.report import cells
from spkphon.report.context import Context
from spkphon.report.table import Section, Table


def section(context: Context) -> Section:
    rows = [
        [
            system,
            name,
            cells.number("eer", figures.values["eer"]),
            ", ".join(cells.number("eer", own["eer"]) for own in figures.by_seed),
        ]
        for system in context.config.systems
        for name in context.results.facts
        if (figures := context.results.figures(system, Selection(name))) and figures.seeds > 1
    ]
    note = (
        "EERs and minDCFs in this report are means over the seeds, and their intervals and paired tests include this"
        " spread. Score files, the model, curves and calibration are those of the first seed."
    )
    return Section("Seeds", [], [Table("EER (%) by seed", ["System", "Set", "Mean", "Each seed"], rows, note)])
