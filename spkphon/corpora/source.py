"""What a corpus reader is given."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from spkphon.corpora.corpus import as_id
from spkphon.corpora.options import CorpusSettings
from spkphon.errors import Faults
from spkphon.sharding import Mapper


@dataclass
class Source:
    path: Path
    settings: CorpusSettings
    made_audio: Path
    """A folder for audio that the reader has to make."""
    faults: Faults
    mapper: Mapper
    _spellings: dict[str, dict[str, str]] = field(default_factory=dict)

    def speaker_id(self, name: str, where: str) -> str:
        """Names that differ only by an underscore for a space, or by what cannot be seen, may be one person or two."""
        name = " ".join(name.split())
        visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
        spellings = self._spellings.setdefault(as_id(visible), {})
        if spellings and name not in spellings:
            first, first_where = next(iter(spellings.items()))
            cause = f"speaker {name!r} cannot be told from {first!r} at {first_where}"
            self.faults.add(where, cause, "Spell one speaker one way, and two speakers differently")
        spellings.setdefault(name, where)
        return as_id(name)
