"""Try the verifier as its users would, with default settings, and print the table of docs/verifier.md.

DATA holds hyke/, hyke-mismatched/ and an4/ as Kaldi data directories, and arabic/ and fsdd/ as clips.
Experiments are kept in WORK, so a second run only verifies.
"""

import argparse
import csv
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from benchmark_pauses import pause_rows
from benchmark_prompts import prompt_rows

from spkphon.arrays import seeded
from spkphon.corpora.acoustics import room_response, through_channel, with_noise
from spkphon.errors import SpkphonError
from spkphon.formats.audio import FULL_SCALE, Recording, resampled, write_audio
from spkphon.formats.text import read_table, read_text
from spkphon.formats.wav_scp import read_recordings
from spkphon.verifier import Verifier, Voiceprint

REPO = Path(__file__).parents[1]
IMPOSTORS_PER_TEST = 4
Row = tuple[str, str]


@dataclass(frozen=True)
class Said:
    id: str
    speaker: str
    gender: str
    path: str
    text: str
    enrols: bool
    set: str

    @property
    def line(self) -> int:
        """Which of their five lines a Hyke speaker is reading."""
        return int(self.id[-3])


def read(corpus: Path) -> list[Said]:
    found = []
    for folder in sorted(path.parent for path in corpus.glob("*/wav.scp")):
        texts, speakers, genders, enroll = (
            read_table(folder / name) if (folder / name).exists() else {}
            for name in ("text", "utt2spk", "spk2gender", "enroll")
        )
        enrolling = {name for names in enroll.values() for name in names.split()}
        for name, audio in read_recordings(folder / "wav.scp", None, False, folder).items():
            gender = genders.get(speakers[name], "")
            found.append(Said(name, speakers[name], gender, audio.path, texts[name], name in enrolling, folder.name))
    return found


def of_speakers(speech: list[Said]) -> dict[str, list[Said]]:
    spoken = defaultdict(list)
    for said in speech:
        spoken[said.speaker].append(said)
    return dict(sorted(spoken.items()))


def drawn(speech: list[Said], count: int, seed: int, least: int = 2) -> set[str]:
    able = [name for name, own in of_speakers(speech).items() if len(own) >= least and any(s.enrols for s in own)]
    return set(seeded("speakers", seed).permutation(able)[:count].tolist())


def percent(outcomes: list[bool]) -> str:
    return f"{100 * np.mean(outcomes):.1f}% of {len(outcomes):,}" if outcomes else "none tried"


class Door:
    """A model, and the voiceprints of those whom it agreed to enrol. Nobody gives a gender."""

    def __init__(self, model: Path, enrolment: list[Said]) -> None:
        self.verifier, self.refused = Verifier(model), list[bool]()
        self.voiceprints: dict[str, Voiceprint] = {}
        self.genders = {said.speaker: said.gender for said in enrolment}
        for speaker, own in of_speakers(enrolment).items():
            with suppress(SpkphonError):
                self.voiceprints[speaker] = self.verifier.enroll((said.path, said.text) for said in own)
            self.refused.append(speaker not in self.voiceprints)

    def _accepts(self, speaker: str, test: Said) -> bool:
        return self.verifier.verify(self.voiceprints[speaker], test.path, test.text).accepted

    def rejected(self, tests: list[Said]) -> str:
        return percent([not self._accepts(test.speaker, test) for test in tests if test.speaker in self.voiceprints])

    def accepted(self, tests: list[Said]) -> str:
        """Each test is tried on a few other voiceprints of its gender."""
        outcomes = []
        for test in tests:
            others = [name for name in self.voiceprints if name != test.speaker and self.genders[name] == test.gender]
            outcomes += [self._accepts(name, test) for name in seeded(test.id).permutation(others)[:IMPOSTORS_PER_TEST]]
        return percent(outcomes)

    def errors(self, tests: list[Said]) -> str:
        refused = f"{sum(self.refused)} of {len(self.refused)} refused enrolment; " if any(self.refused) else ""
        return f"{refused}owners rejected {self.rejected(tests)}; impostors accepted {self.accepted(tests)}"


@dataclass
class Bench:
    data: Path
    work: Path
    seed: int
    options: list[str]

    def table(self, name: str, speech: list[Said]) -> Path:
        with (path := self.work / f"{name}.csv").open("w", newline="") as file:
            rows = [(said.id, said.path, said.speaker, said.gender, said.text) for said in speech]
            csv.writer(file).writerows([("id", "path", "speaker", "gender", "text"), *rows])
        return path

    def run(self, name: str, config: str, corpus: Path, *options: str, check: bool = True) -> Path:
        command = [REPO / "run.sh", "--config", REPO / "conf" / config, "--corpus", corpus, "--exp", self.work / name]
        if config == "best.yaml":  # these are no part of its model
            options += ("--set", "systems.paper=null", "--set", "systems.maghsoodi=null")
        with (path := self.work / f"{name}.log").open("w") as log:
            subprocess.run([*map(str, command), *options, *self.options], stdout=log, stderr=log, check=check)
        results = re.findall("^Results: (.*)", read_text(path), re.MULTILINE)  # a variant, if WORK has other runs
        return Path(results[-1]) if results else self.work / name

    def team(self, corpus: str, size: int) -> tuple[Path, list[Said], list[Said]]:
        """Trained on its members' first three lines. Returns the experiment, their speech and everyone else's."""
        speech = read(self.data / corpus)
        members, name = drawn(speech, size, self.seed), f"{corpus}-{size}-seed{self.seed}"
        own = [said for said in speech if said.speaker in members]
        experiment = self.run(name, "best.yaml", self.table(name, [said for said in own if said.line <= 3]))
        return experiment, own, [said for said in speech if said.speaker not in members]

    def arabic(self) -> tuple[Door, list[Said]]:
        """Trained and enrolled on six takes of each digit; the tests are joined from the other four."""
        experiment = self.run("arabic-6", "arabic.yaml", self.data / "arabic", "--set", "corpus.clips.takes=6")
        enrolment, tests = [said for said in read(experiment / "data") if said.enrols], []
        words = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
        for speaker in of_speakers(enrolment):
            for take in range(7, 11):
                chosen = seeded(speaker, take).permutation(words)[:5]
                clips = [next((self.data / "arabic" / word).glob(f"{speaker}_NO_{take:02d}.*")) for word in chosen]
                samples = np.concatenate([Recording(str(clip)).read(16000)[0] for clip in clips])
                write_audio(path := self.work / "arabic-tests" / f"{speaker}-{take}.wav", samples, 16000)
                tests.append(Said(path.stem, speaker, "", str(path), " ".join(chosen), False, ""))
        return Door(experiment / "model", enrolment), tests


def teams(bench: Bench) -> Iterator[Row]:
    for corpus in "hyke", "hyke-mismatched":
        experiment, own, others = bench.team(corpus, 24)
        door = Door(experiment / "model", [said for said in own if said.enrols])
        tests, outsiders = ([said for said in speech if said.line > 3] for speech in (own, others))
        yield f"A team of 24, `{corpus}`", f"{door.errors(tests)}, outsiders {door.accepted(outsiders[::3])}"
        if corpus == "hyke":
            named = {t: door.verifier.identify(door.voiceprints, t.path, t.text).speaker for t in tests + outsiders}
            missed = percent([named[test] is None for test in tests])
            confused = percent([named[test] not in (None, test.speaker) for test in tests])
            let_in = percent([named[test] is not None for test in outsiders])
            yield "`identify` among them", f"members missed {missed}, confused {confused}; outsiders named {let_in}"


def cohort_members(bench: Bench) -> Iterator[Row]:
    experiment, own, _ = bench.team("hyke", 40)
    in_bkg = {said.speaker for said in read(experiment / "data") if said.set == "bkg"}
    door = Door(experiment / "model", [said for said in own if said.enrols])
    tests = [said for said in own if said.line > 3]
    inside, outside = ([test for test in tests if (test.speaker in in_bkg) == wanted] for wanted in (True, False))
    yield "A team of 40", f"owners in bkg rejected {door.rejected(inside)}, others {door.rejected(outside)}"


def arabic(bench: Bench) -> Iterator[Row]:
    door, tests = bench.arabic()
    yield "The Arabic run", door.errors(tests)


def narrow_band(bench: Bench) -> Iterator[Row]:
    door, tests = bench.arabic()
    for rate, title in (8000, "8 kHz tests on a 16 kHz model"), (16000, "The same, upsampled to 16 kHz"):
        unexplained = []
        for test in (test for test in tests if test.speaker in door.voiceprints):
            samples = resampled(Recording(test.path).read(8000)[0], 8000, rate).round() / FULL_SCALE
            decision = door.verifier.verify(door.voiceprints[test.speaker], (samples, rate), test.text)
            unexplained.append(not decision.accepted and "narrow-band" not in decision.reason)
        yield title, f"owners rejected without the cause being named {percent(unexplained)}"


def foreign(bench: Bench) -> Iterator[Row]:
    model = bench.run("hyke", "best.yaml", bench.data / "hyke") / "model"
    an4 = [replace(s, enrols=s != own[-1]) for own in of_speakers(read(bench.data / "an4")).values() for s in own]
    fsdd = read(bench.run("fsdd", "fsdd.yaml", bench.data / "fsdd", "--stop-stage", "0") / "data")
    strangers = [said for said in read(bench.data / "hyke") if said.set == "eval"]
    for name, speech in ("its own eval speakers", strangers), ("AN4", an4), ("FSDD", fsdd):
        door = Door(model, [said for said in speech if said.enrols])
        yield f"`best` from Hyke, on {name}", door.errors([said for said in speech if not said.enrols])


def _in_another_room(bench: Bench, speech: list[Said]) -> list[Said]:
    room, moved = room_response(8000, 0.4, 6, seeded("room", bench.seed)), []
    for said in speech:
        heard = through_channel(Recording(said.path).read(8000)[0], room, 7, seeded("microphone", bench.seed))
        heard = with_noise(heard, 25, seeded(said.id))
        write_audio(path := bench.work / "room" / f"{said.id}.wav", heard * (1500 / heard.std()), 8000)
        moved.append(replace(said, path=str(path)))
    return moved


def adaptation(bench: Bench) -> Iterator[Row]:
    team, _, others = bench.team("hyke", 24)
    an4 = bench.run("an4", "best.yaml", bench.data / "an4", "--set", "corpus.rate=8000")
    for title, experiment, speech in (
        ("the team's model to a simulated room and microphone", team, _in_another_room(bench, others)),
        ("`best` from AN4 to Hyke", an4, read(bench.data / "hyke")),
    ):
        dozen, spoken = sorted(drawn(speech, 12, bench.seed + 1, least=5)), of_speakers(speech)
        five = [spoken[name][row] for name in dozen for row in seeded(name).permutation(len(spoken[name]))[:5]]
        started, new_model = time.process_time(), bench.work / f"{experiment.name}-adapted"
        Verifier(experiment / "model").adapt(bench.table("adaptation", five), new_model, force=True)
        seconds, rest = time.process_time() - started, [said for said in speech if said.speaker not in dozen]
        door = Door(new_model, [said for said in rest if said.enrols])
        yield f"`adapt` of {title}", f"{door.errors([s for s in rest if s.line > 3])}; {seconds:.0f} CPU seconds"


def pauses(bench: Bench) -> Iterator[Row]:
    for system, name, config in ("paper", "hyke-paper", "custom.yaml"), ("best", "hyke", "best.yaml"):
        for title, result in pause_rows(bench.run(name, config, bench.data / "hyke")):
            yield f"`{system}`: {title}", result


def prompts(bench: Bench) -> Iterator[Row]:
    for name, config, corpus in (
        ("hyke-paper", "custom.yaml", "hyke"),
        ("hyke-mismatched-paper", "custom.yaml", "hyke-mismatched"),
        ("hyke", "best.yaml", "hyke"),
    ):
        for title, result in prompt_rows(bench.run(name, config, bench.data / corpus)):
            yield f"`{'best' if config == 'best.yaml' else 'paper'}` on `{corpus}`: {title}", result


def one_voice(bench: Bench) -> Iterator[Row]:
    speech = read(bench.data / "hyke")
    table = bench.table("one-voice", of_speakers(speech)[min(drawn(speech, 1, bench.seed))])
    experiment = bench.run("one-voice", "custom.yaml", table, check=False)
    made = {True: "made", False: "not made"}
    yield (
        "One voice",
        f"alignments {made[(experiment / 'ali').exists()]}; model {made[(experiment / 'model').exists()]}",
    )


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    row.__name__: row
    for row in (teams, cohort_members, arabic, narrow_band, foreign, adaptation, pauses, prompts, one_voice)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seed", type=int, default=0, help="draws the teams, the room and the adaptation speakers")
    parser.add_argument("--nj", help="as for run.sh")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    run_options = ["--nj", options.nj] if options.nj else []
    bench = Bench(options.data.resolve(), options.work.resolve(), options.seed, run_options)
    print("| Use | Result |\n|---|---|")
    for name in options.rows:
        for title, result in ROWS[name](bench):
            print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    main()
