"""The `corpus` settings."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from spkphon.settings import Settings

_TEST_SET = re.compile(r"test|(test|eval)([0-9]|[_-][a-z0-9])[a-z0-9_-]{0,40}")
_TAKEN = ("bkg", "dev", "eval", "train", "pooled", "folds", "audio", "bkg-augmented", "dev-augmented", "eval-augmented")


class Download(Settings):
    url: str
    """A .zip or .tar.gz archive, fetched once into the user's cache."""
    folder: str = ""
    """The folder of clips inside it."""
    sha256: str | None = None
    """The archive's checksum."""
    samples_sha256: str | None = None
    """A checksum of the clips' names and samples, for hosts whose archives are not byte for byte stable."""
    clips: int | None = None
    """How many clips must be found."""


class Clips(Settings):
    pattern: str | None = None
    """Of paths in the corpus folder: `{word}`, `{speaker}`, and any of `{take} {session} {gender} {channel} *`."""
    words: list[str] = []
    """The words to use; empty for all."""
    takes: int | None = Field(None, ge=1)
    """Use only a speaker's first so many takes of each word."""
    test_words: int = Field(5, ge=1, le=100)
    """Words in a test string."""
    download: Download | None = None


class Rsr2015(Settings):
    prompts: str | None = None
    """The prompt list, if the search finds the wrong one."""
    enrol_lists: list[str] = []
    """The `.trn` files, likewise."""
    trial_lists: list[str] = []
    """The `.ndx` files, likewise."""
    trials_from_names: bool = False
    """Without `key/`: pair every model with every test of its gender. This is not the paper's protocol."""
    derived_conditions: bool = False
    """Add the global and matched-channel trials of Novoselov et al., as `dev-derived` and `eval-derived`."""


class Demo(Settings):
    speakers: int = Field(60, ge=12, le=300)
    """300 gives RSR2015's sets in full."""
    tests_per_session: int = Field(2, ge=1, le=10)
    """Five-digit strings in each of the nine sessions; RSR2015 has 10."""


class CorpusSettings(Settings):
    path: str | None = None
    """A folder, a table, or `demo`. `--corpus` sets it."""
    kind: Literal["auto", "kaldi", "table", "clips", "rsr2015"] = "auto"
    """How to read it."""
    rate: int | None = Field(None, ge=8000, le=48000)
    """The working rate in Hz; by default the highest that most recordings reach, and at most 16000."""
    allow_commands: bool = False
    """Run `wav.scp` entries that end in a pipe sign. They can do anything that you can."""
    leave_out: list[Literal["missing", "broken", "silent", "short", "duplicate", "narrowband"]] = []
    """Recordings with these defects are left out and listed, instead of stopping the run."""
    seed: int = 0
    """For generated protocols, joined clips and the demo."""
    folds: int | None = Field(None, ge=0, le=20)
    """Cross-validate over speakers; 0 for never. By default 4, where we make the sets and have under 80 speakers."""
    test_sets: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,47}$")]] | None = None
    """Further sets, which are only scored. By default, those with names such as `test2` or `eval_noisy`."""
    clips: Clips = Field(default_factory=Clips)
    rsr2015: Rsr2015 = Field(default_factory=Rsr2015)
    demo: Demo = Field(default_factory=Demo)

    @field_validator("test_sets", mode="before")
    @classmethod
    def _are_free(cls, value: Any) -> Any:
        if not isinstance(value, str | list):
            return value
        names = [str(name).lower() for name in (value if isinstance(value, list) else [value])]
        if taken := [name for name in names if name in _TAKEN]:
            raise ValueError(f"'{taken[0]}' has a meaning of its own, so it cannot name a further test set")
        return names

    def is_test_set(self, name: str) -> bool:
        if self.test_sets is None:
            return bool(_TEST_SET.fullmatch(name)) and name not in _TAKEN
        return name in self.test_sets
