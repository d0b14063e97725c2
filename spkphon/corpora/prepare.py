"""From any kind of corpus to a validated index."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from spkphon.corpora import clips, directories, rsr2015, sheet
from spkphon.corpora.copies import settle_copies
from spkphon.corpora.corpus import Corpus
from spkphon.corpora.download import fetch
from spkphon.corpora.index import Index, build_index
from spkphon.corpora.options import CorpusSettings
from spkphon.corpora.protocol import complete_protocol
from spkphon.corpora.source import Source
from spkphon.corpora.validate import check_audio, check_genders, check_ids, check_order, check_sets, check_words
from spkphon.errors import Faults, SpkphonError, fault
from spkphon.formats.pronunciations import MAX_PHONES, read_lexicon
from spkphon.sharding import Mapper

READERS: dict[str, Callable[[Source], Corpus]] = {
    "kaldi": directories.read,
    "table": sheet.read,
    "clips": clips.read,
    "rsr2015": rsr2015.read,
}


def recognised(source: Source) -> tuple[str, Source]:
    path, kind = source.path, source.settings.kind
    if not path.exists():
        raise fault(path, "does not exist", "Give the corpus's folder or table with --corpus")
    if path.is_file():
        if kind not in ("auto", "table"):
            raise fault(path, f"is a file, but a {kind} corpus is a folder", "Give the folder")
        return "table", source
    if kind == "clips" or (kind == "auto" and source.settings.clips.pattern):
        return "clips", source
    if kind == "kaldi" or (kind == "auto" and directories.data_directories(path)):
        return "kaldi", source
    if kind == "rsr2015" or (kind == "auto" and rsr2015.looks_like_rsr2015(path)):
        return "rsr2015", source
    if len(tables := sheet.tables_in(path)) == 1:
        return "table", replace(source, path=tables[0])
    remedy = "Give a folder with bkg/, dev/ and eval/, a table, or a corpus.clips.pattern; see docs/corpora.md"
    raise fault(path, "holds neither Kaldi data directories, nor one table, nor RSR2015", remedy)


def _check_lexicons(lexicons: Collection[str | None], corpus: Corpus, faults: Faults) -> None:
    for name in lexicons:
        entries = faults.attempt(read_lexicon, name) if name else None
        check_words(corpus.utterances, entries, faults)
        used = {word for utterance in corpus.utterances for word in utterance.words} if entries else set()
        phones = {phone for word in used for spoken in (entries or {}).get(word, []) for phone in spoken}
        if len(phones) > MAX_PHONES:
            faults.add(name, f"the words use {len(phones)} phones, and the limit is {MAX_PHONES}", "Merge some")


@dataclass
class Prepared:
    index: Index
    corpus: Corpus
    warnings: list[str]


def prepare(
    settings: CorpusSettings, lexicons: Collection[str | None], path: Path | None, made_audio: Path, mapper: Mapper
) -> Prepared:
    """Raises one error that lists every fault."""
    faults = Faults()
    if path is None:
        if not settings.clips.download:
            raise SpkphonError("this config names no corpus. Add --corpus DIR, or --corpus demo for synthetic speech.")
        path = fetch(settings.clips.download)
    kind, source = recognised(Source(path, settings, made_audio, faults, mapper))
    corpus = READERS[kind](source)
    if not corpus.utterances:
        faults.raise_if_any()
        raise fault(path, "lists no recordings", "Add some")
    present = {*corpus.lists, *(utterance.set for utterance in corpus.utterances)}
    for name in sorted(set(settings.test_sets or []) - present):
        faults.add(path, f"has no set '{name}'", "Correct corpus.test_sets")
    corpus.sources += [Path(name) for name in {utterance.recording.path for utterance in corpus.utterances}]
    check_ids(corpus.utterances, faults)
    check_genders(corpus.utterances, faults)
    settle_copies(corpus, bool(settings.folds), faults)
    audio = check_audio(corpus, settings, faults, mapper)
    complete_protocol(corpus, settings.seed, settings.folds)
    _check_lexicons(lexicons, corpus, faults)
    check_sets(corpus, path, faults)
    check_order(corpus.utterances, faults)
    faults.raise_if_any()
    return Prepared(build_index(corpus, audio.probes, audio.rate), corpus, faults.warnings)
