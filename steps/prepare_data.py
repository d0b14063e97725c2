#!/usr/bin/env python3
"""Check a corpus, and write it as Kaldi data directories (Yao et al., Section 4.1).

OUT gets bkg/, dev/ and eval/, each with `enroll` and `trials`. The kind of corpus is told from what is there;
local/prepare_*.py each take one kind.
"""

from pathlib import Path
from typing import Annotated

from spkphon.corpora.export import write_data_directories
from spkphon.corpora.options import CorpusSettings
from spkphon.corpora.prepare import prepare
from spkphon.corpora.summary import summary
from spkphon.files import write_lines
from spkphon.folders.corpus_dirs import Description
from spkphon.folders.given import Reads
from spkphon.formats.pronunciations import lexicon_path
from spkphon.pipeline.command import main
from spkphon.pipeline.step import Setting, step
from spkphon.work import Work


@step(stage=0)
def prepare_data(
    corpus: Annotated[Path | None, Reads("a folder or a table; - for the config's download")],
    out: Path,
    *,
    settings: Annotated[CorpusSettings, Setting("corpus")],
    lexicons: Annotated[list[str | None], Setting("lexicons")],
    work: Work,
) -> None:
    prepared = prepare(settings, lexicons, corpus and corpus.resolve(), out / "audio", work.workers.in_processes)
    index = prepared.index
    work.sources += prepared.corpus.sources + [lexicon_path(name) for name in lexicons if name]

    write_data_directories(out, index)
    for name, lines in prepared.corpus.listings.items():
        write_lines(out / name, lines)
    Description(
        lists={name: trials.set for name, trials in index.trials.items()},
        name="a downloaded corpus" if corpus is None else "demo" if settings.path == "demo" else corpus.resolve().name,
        notes=index.notes,
        warnings=prepared.warnings,
        synthetic=index.synthetic,
        published_counts=index.published_counts,
        true_boundaries=index.true_boundaries,
    ).write(out)
    work.facts["summary"] = summary(index, prepared.warnings)


if __name__ == "__main__":
    main(prepare_data)
