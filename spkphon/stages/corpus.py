"""Stage 0: the corpus as an index and as Kaldi data directories."""

import dataclasses
from pathlib import Path

from spkphon.config.schema import Config
from spkphon.corpora.export import write_data_directories
from spkphon.corpora.prepare import prepare
from spkphon.corpora.summary import summary
from spkphon.files import signature, write_json, write_lines
from spkphon.formats import storage
from spkphon.pipeline.plan import Output, corpus_output
from spkphon.pipeline.results import PUBLIC
from spkphon.pipeline.store import RECORD, VALUE, Store
from spkphon.sharding import Mapper


def _demo(config: Config, draft: Path, store: Store, mapper: Mapper) -> Path:
    from spkphon.corpora.demo import write_demo

    sizes = config.corpus.demo.model_dump() | {"seed": config.corpus.seed}
    demo = Output("demo", sizes)
    if not store.has(demo):
        write_demo(draft / "demo", **sizes, mapper=mapper)
        write_json(draft / "demo" / RECORD, {"settings": sizes})
        store.keep(draft / "demo", store.path(demo))
    return store.path(demo)


def make(config: Config, draft: Path, store: Store, mapper: Mapper) -> tuple[Output, list[str], dict[str, object]]:
    """Returns the output, which is named after the files that were read; those files; and its facts."""
    given = config.corpus.path
    path = _demo(config, draft, store, mapper) if given == "demo" else Path(given) if given else None
    prepared = prepare(config.corpus, config.lexicons, path, draft / "audio", mapper)
    sources = sorted({str(source) for source in prepared.corpus.sources if not source.is_relative_to(draft)})
    output = corpus_output(config, signature(sources))
    paths = [name.replace(str(draft), str(store.path(output)), 1) for name in prepared.index.paths]
    index = dataclasses.replace(prepared.index, paths=paths)
    storage.save(draft / VALUE, index)
    write_data_directories(draft / PUBLIC, index)
    for name, lines in prepared.corpus.listings.items():
        write_lines(draft / PUBLIC / name, lines)
    return output, sources, {"warnings": prepared.warnings, "summary": summary(index, prepared.warnings)}
