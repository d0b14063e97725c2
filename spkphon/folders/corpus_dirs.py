"""The folder that stage 0 writes: a data directory for each list of trials, and corpus.json."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from spkphon.corpora.corpus import SETS, Corpus, Utterance, set_order
from spkphon.corpora.index import Index, build_index
from spkphon.errors import fault
from spkphon.files import write_json
from spkphon.folders.data_dirs import Entries, optional_table
from spkphon.folders.given import Folder
from spkphon.folders.trial_lists import read_protocol
from spkphon.formats.audio import Probe
from spkphon.formats.text import read_json, read_text

DESCRIPTION = "corpus.json"


@dataclass
class Description:
    """What the data directories themselves cannot say."""

    lists: dict[str, str]
    """For each directory, the set whose utterances it holds."""
    name: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    synthetic: bool = False
    published_counts: bool = False
    true_boundaries: str | None = None

    @property
    def sets(self) -> list[str]:
        return sorted((name for name, of in self.lists.items() if name == of), key=set_order)

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, asdict(self))

    @staticmethod
    def read(corpus: Folder) -> Description:
        """Directories that were made by other means need no corpus.json."""
        if not (path := corpus.get(DESCRIPTION)):
            if not (lists := {name: name for name in SETS if corpus.get(f"{name}/utt2spk")}):
                raise fault(corpus.path, "holds none of bkg/, dev/ and eval/", "Give the folder that stage 0 wrote")
            return Description(lists, corpus.name)
        try:
            return Description(**read_json(path))
        except ValueError, TypeError:
            raise fault(path, "is damaged", "Delete it, and run stage 0 again") from None


def sample_rate(folder: Folder) -> int | None:
    """The working rate that stage 0 chose for the whole corpus."""
    if not (path := folder.get("sample_rate")):
        return None
    if not (text := read_text(path).strip()).isdecimal() or not 8000 <= int(text) <= 48000:
        raise fault(path, "is not a sample rate", "Write a number from 8000 to 48000")
    return int(text)


def read_index(corpus: Folder, allow_commands: bool, scratch: Path) -> tuple[Index, Entries]:
    """The corpus as its directories now have it; the two have the same rows. No audio is decoded."""
    described = Description.read(corpus)
    folders = [corpus.within(name) for name in described.sets]
    entries = Entries.read(folders)
    sessions, channels, seconds = (
        {key: value for folder in folders for key, value in optional_table(folder, name).items()}
        for name in ("utt2session", "utt2channel", "utt2dur")
    )
    columns = entries.keys.tolist(), entries.speakers.tolist(), entries.genders.tolist(), entries.home.tolist()
    utterances = [
        Utterance(
            key, who, words, audio, "", "", gender, sessions.get(key, ""), channels.get(key, ""), folders[at].name
        )
        for key, who, gender, at, words, audio in zip(
            *columns, entries.texts, entries.recordings(allow_commands, scratch)
        )
    ]
    rate = sample_rate(folders[0]) or utterances[0].recording.own_rate()
    try:
        probes = {key: Probe(rate, float(seconds.get(key, 0)), "", False) for key in entries.keys.tolist()}
    except ValueError as error:
        raise fault(corpus.path / "*" / "utt2dur", str(error), "Give each duration in seconds") from None
    truth = Path(described.true_boundaries) if described.true_boundaries else None
    found = Corpus(utterances, notes=described.notes, true_boundaries=truth, synthetic=described.synthetic)
    trials = {
        name: replace(read_protocol(corpus.within(name), entries.keys.tolist()), set=own_set)
        for name, own_set in sorted(described.lists.items())
        if corpus.get(f"{name}/trials")
    }
    index = replace(build_index(found, probes, rate), trials=trials, published_counts=described.published_counts)
    return index, entries
