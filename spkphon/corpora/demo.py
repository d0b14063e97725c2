"""The demo: synthetic speakers, sessions and handsets, written as a tree in RSR2015's layout."""

from functools import partial
from pathlib import Path

import numpy as np

from spkphon.arrays import seeded
from spkphon.corpora.acoustics import room_response, through_channel, with_noise
from spkphon.corpora.rsr2015_lists import ENROL_SESSIONS, LAST_SPEAKERS, SYNTHETIC_MARK, TRUE_BOUNDARIES, set_of
from spkphon.corpora.synthesiser import RATE, Voice, speak
from spkphon.files import write_lines
from spkphon.formats.audio import write_audio
from spkphon.sharding import Mapper, in_series

_SESSIONS = [f"{number:02d}" for number in range(1, 10)]
_HANDSETS = 6
_SESSION_CHANGE = 0.35
_TESTS_LISTED = 0.6  # about the share of the full product that the official lists hold

Script = dict[tuple[str, str], list[str]]


def speaker_names(count: int) -> list[str]:
    """The first speakers of each set and gender, in RSR2015's proportions."""
    return [
        f"{gender}{before + number:03d}"
        for gender, lasts in LAST_SPEAKERS.items()
        for before, last in zip((0, *lasts), lasts)
        for number in range(1, max(2, round((last - before) * count / 300)) + 1)
    ]


def _audio_name(speaker: str, session: str, sentence: str) -> str:
    return f"{speaker}/{speaker}_{session}_{sentence}.sph"


def _record(root: Path, script: Script, seed: int, speaker: str) -> list[str]:
    """Write one speaker's nine sessions; returns the true boundaries as CTM lines."""
    rng, truth = seeded(seed, speaker), []
    voice, handsets = Voice.typical(speaker[0] == "f").varied(1, rng), rng.permutation(_HANDSETS)[:3]
    for number, session in enumerate(_SESSIONS):
        today, snr = voice.varied(_SESSION_CHANGE, rng), rng.uniform(12, 30)
        room = room_response(RATE, rng.uniform(0.08, 0.3), rng.uniform(6, 18), rng)
        for sentence in (sentence for of, sentence in script if of == session):
            words, take = script[session, sentence], seeded(seed, speaker, session, sentence)
            samples, spans = speak(words, today, take)
            samples = with_noise(through_channel(samples, room, 5, seeded(seed, handsets[number % 3])), snr, take)
            path = root / "sph" / ("female" if speaker[0] == "f" else "male") / _audio_name(speaker, session, sentence)
            write_audio(path, samples * (1500 / samples.std()), RATE)
            truth += [f"{path.stem} 1 {start:.2f} {end - start:.2f} {w}" for w, (start, end) in zip(words, spans)]
    return truth


def _write_lists(root: Path, name: str, gender: str, speakers: list[str], script: Script, seed: int) -> None:
    models = [(speaker, session) for speaker in speakers for session in ENROL_SESSIONS]
    enrolments = (
        f"{speaker}_{session} " + ",".join(_audio_name(speaker, session, n) for n in ("061", "062", "063"))
        for speaker, session in models
    )
    write_lines(root / f"key/part3/trn/3seq10_{name}_{gender}.trn", enrolments)
    short = [key for key, words in script.items() if len(words) == 5 and key[0] not in ENROL_SESSIONS]
    lines = []
    for speaker, session in models:
        chosen = seeded(seed, "list", speaker, session).permutation(len(short))[: round(_TESTS_LISTED * len(short))]
        for key in (short[place] for place in sorted(chosen)):
            model, prompt = f"{speaker}_{session}", "-".join(script[key])
            for other in speakers:
                lines.append(
                    f"{prompt},{model},{_audio_name(other, *key)},{'Y,N,N,N' if other == speaker else 'N,N,Y,N'}"
                )
            lines.append(f"{prompt[::-1]},{model},{_audio_name(speaker, *key)},N,Y,N,N")
    write_lines(root / f"key/part3/ndx/seq5_test{name}_{gender}.ndx", lines)


def write_demo(root: Path, speakers: int, tests_per_session: int, seed: int, mapper: Mapper = in_series) -> None:
    script = {
        (session, f"{61 + place:03d}"): np.array(list("0123456789"))[
            seeded(seed, "prompt", session, place).permutation(10)[: 10 if place < 3 else 5]
        ].tolist()
        for session in _SESSIONS
        for place in range(3 + tests_per_session)
    }
    names = speaker_names(speakers)
    truth = mapper(partial(_record, root, script, seed), names)
    write_lines(root / TRUE_BOUNDARIES, (line for lines in truth for line in lines))
    write_lines(root / "infos/promptpart3.lst", (f"{s},{n},{'-'.join(words)}" for (s, n), words in script.items()))
    for name in "dev", "eval":
        for gender in "mf":
            own = [speaker for speaker in names if speaker[0] == gender and set_of(speaker) == name]
            _write_lists(root, name, gender, own, script, seed)
    write_lines(root / SYNTHETIC_MARK, ["Synthetic speech made by spkphon. This is not RSR2015; only the layout is."])
