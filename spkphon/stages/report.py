"""Stage 9: the report."""

import platform
from importlib import metadata
from pathlib import Path

import yaml

from spkphon import __version__
from spkphon.config.schema import Config
from spkphon.corpora.summary import SYNTHETIC, summary
from spkphon.evaluation.results import Results, Selection, TrialFacts
from spkphon.files import write_text
from spkphon.formats import storage
from spkphon.pipeline.job import Job
from spkphon.pipeline.results import PUBLIC
from spkphon.report import departures, details, novoselov2014, overview, yao2019
from spkphon.report.compare import SCORED_TRIALS
from spkphon.report.context import Context
from spkphon.report.page import write_pages
from spkphon.report.table import Section, Table

_PAPERS = {"yao2019": yao2019.section, "novoselov2014": novoselov2014.section}
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile")


def _provenance(job: Job) -> Section:
    versions = {"spkphon": __version__, "Python": platform.python_version()} | {
        n: metadata.version(n) for n in _LIBRARIES
    }
    rows = [[step, f"{seconds:.1f}"] for step, seconds in job.times.items() if step != job.output.step]
    times = Table(
        "Time by stage", ["Stage", "Seconds"], rows, "A stage that found its outputs stored took almost none."
    )
    return Section("This run", [", ".join(f"{name} {version}" for name, version in versions.items())], [times])


def make(job: Job) -> None:
    index, inputs, config, folder = (
        job.index,
        job.output.inputs,
        Config.model_validate(job["config"]),
        job.folder / PUBLIC,
    )
    folder.mkdir()
    outputs = {name: inputs[f"system {name}"] for name in config.systems}
    scores = {name: job.store.load(output)["scores"] for name, output in outputs.items()}
    facts = {name: TrialFacts.of(index, name) for name in index.trials if any(name in own for own in scores.values())}
    stored = {"facts": facts, "scores": scores, "replicates": config.report.replicates}
    storage.save(folder / SCORED_TRIALS, stored | {"primary": config.primary, "synthetic": index.synthetic})
    recorded = {name: [job.store.facts(source) for source in dict.fromkeys(o.lineage())] for name, o in outputs.items()}
    context = Context(config, index, Results(facts, scores, config.report.replicates), recorded, folder)

    def measure(selection: Selection) -> None:
        for system in config.systems:
            overview.add_calibration(context, system, selection)

    list(job.workers.here(measure, overview.selections(context)))  # kept for the sections below
    sections = [
        *(_PAPERS[paper](context) for paper in config.report.tables),
        overview.error_rates(context),
        overview.calibration(context),
        details.errors(context),
        details.floored(context),
        details.prompt_check(job.store.facts(inputs["prompt_check"])),
        details.alignments(context, job.store.facts(inputs["alignment"]), job.load("alignment")["cuts"]),
        Section("Data", summary(index, job["warnings"])),
        departures.section(context),
        _provenance(job),
    ]
    resolved = yaml.safe_dump(job["config"], sort_keys=False, allow_unicode=True)
    write_text(folder / "config.yaml", resolved)
    write_text(folder / "results.csv", overview.results_csv(context))
    corpus = Path(config.corpus.path or "a downloaded corpus").name
    write_pages(folder, f"Speaker verification on {corpus}", SYNTHETIC if index.synthetic else "", sections, resolved)
    job.facts["summary"] = overview.headline(context) + [SYNTHETIC] * index.synthetic
