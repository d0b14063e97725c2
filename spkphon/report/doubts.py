"""The lines of doubtful_speakers.txt, and what a run says of them."""

from spkphon.errors import plural
from spkphon.evaluation.speaker_labels import OneVoice, SeveralVoices

DOUBTFUL_SPEAKERS = "doubtful_speakers.txt"
_UNCHECKED = "# Speaker labels were not checked: "


def several_voices_line(doubt: SeveralVoices, speakers: list[str], utterances: list[str]) -> str:
    which = "No recording is like the others."
    if len(doubt.apart):
        which = f"Unlike the other recordings: {' '.join(utterances[row] for row in doubt.apart)}"
    return f"{speakers[doubt.speaker]} may be more than one person, with sameness {doubt.sameness:.2f}. {which}"


def one_voice_line(doubt: OneVoice, speakers: list[str]) -> str:
    pair = " and ".join(speakers[number] for number in doubt.speakers)
    return f"{pair} may be one person, with sameness {doubt.sameness:.2f}."


def unchecked_line(reason: str) -> str:
    return f"{_UNCHECKED}{reason}."


def verdicts(lines: list[str]) -> list[str]:
    """Nothing if every label was checked and none is in doubt."""
    unchecked = [line.removeprefix("# ") for line in lines if line.startswith(_UNCHECKED)]
    if not (count := len(lines) - len(unchecked)):
        return unchecked
    advice = "A wrong label raises the error rates, so listen to check. No label was changed."
    return [f"report/{DOUBTFUL_SPEAKERS} lists {plural(count, 'doubt')} about who is speaking. {advice}", *unchecked]
