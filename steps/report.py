#!/usr/bin/env python3
"""Write error rates, the papers' tables and DET plots (Yao et al., Section 4.3).

OUT gets index.html, results.md, results.csv, tables.tex and plots. Each folder of SCORES is a system of that name.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from spkphon.config.schema import Config
from spkphon.config.sections import SweepSettings
from spkphon.folders.corpus_dirs import DESCRIPTION, Description, read_index
from spkphon.folders.data_dirs import ALL_LISTS, PROTOCOL
from spkphon.folders.given import Folder, Reads
from spkphon.folders.trial_lists import scores_of
from spkphon.formats.ctm import read_ctm
from spkphon.formats.text import read_text
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, step
from spkphon.report.doubts import DOUBTFUL_SPEAKERS, unchecked_line
from spkphon.takes import Cuts
from spkphon.work import Work


@step(stage=9)
def report(
    corpus: Annotated[
        Folder, Reads("from prepare_data.py", DESCRIPTION, *(f"*/{n}" for n in (*ALL_LISTS, *PROTOCOL, "sample_rate")))
    ],
    scores: Annotated[list[Folder], Reads("from calibrate.py", "*.scores")],
    out: Path,
    *,
    ali: Annotated[
        Folder | None, Reads("from align.py, to show the least sure alignments", "*.ctm", "suspects.txt")
    ] = None,
    doubts: Annotated[Sequence[Folder], Reads("from check_speakers.py", DOUBTFUL_SPEAKERS)] = (),
    config: Annotated[Config, Setting("", without=("cluster",))],
    facts: dict[str, list[dict[str, Any]]] | None = None,
    work: Work,
) -> None:
    from spkphon.report.contents import write_report  # Matplotlib is slow to load, and no other step needs it

    index, utterances = read_index(corpus, config.corpus.allow_commands, work.shelf.folder)
    described = Description.read(corpus)
    by_system = {
        folder.name: {
            name: scores_of(trials, index.ids, [path])
            for name, trials in index.trials.items()
            if (path := folder.get(f"{name}.scores"))
        }
        for folder in scores
    }
    further = {name: by_system.pop(name) for name in list(by_system) if "/" in name}  # SYSTEM/repeatN
    repeats = {name: [further[own] for own in config.repeats(name)] for name in config.systems if further}
    if list(by_system) != list(config.systems):  # run by hand: all that is known of each system is the config
        primary = config.systems[config.primary]
        systems = {name: config.systems.get(name) or primary.model_copy(update={"title": None}) for name in by_system}
        config = config.model_copy(
            update={"systems": systems, "primary": scores[0].name, "only": [], "sweep": SweepSettings()}
        )

    ctms = [path for name in index.set_names if ali and (path := ali.get(f"{name}.ctm"))]
    suspects = ali and ali.get("suspects.txt")
    doubted = [line for folder in doubts for line in read_text(folder / DOUBTFUL_SPEAKERS).splitlines()]
    if not doubts:
        doubted = [unchecked_line(f"{config.primary} has no vectors" if facts else "no --doubts was given")]
    work.facts["summary"] = write_report(
        out,
        config=config,
        index=index,
        name=described.name,
        warnings=described.warnings,
        folds=utterances.folds,
        scores=by_system,
        repeats=repeats,
        cuts=Cuts.joined(read_ctm(path, index.ids, index.vocabulary) for path in ctms),
        suspects=read_text(suspects).splitlines() if suspects else [],
        doubts=doubted,
        facts=facts or {},
        times=work.times,
        mapper=work.workers.here,
    )


if __name__ == "__main__":
    main(report)
