"""What a corpus reader is given."""

from dataclasses import dataclass
from pathlib import Path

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
