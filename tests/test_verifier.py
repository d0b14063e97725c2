import filecmp
import json
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import REPO, scores, spkphon, table
from praatio import textgrid

from spkphon.arrays import seeded
from spkphon.errors import SpkphonError
from spkphon.formats.wav_scp import read_recordings
from spkphon.verifier import Verifier, Voiceprint


class Trial:
    """The finished experiment's best target trial."""

    def __init__(self, folder):
        found = scores(folder)
        (model, test), self.llr = max(
            ((k, v) for k, v in found.items() if k[0][:4] == k[1][:4]), key=lambda item: item[1]
        )
        texts = {name: " ".join(words) for name, words in table(folder / "data/eval/text").items()}
        recordings = read_recordings(folder / "data/eval/wav.scp", None, False, folder)
        paths = {name: recording.path for name, recording in recordings.items()}
        self.enrolment = [(paths[name], texts[name]) for name in table(folder / "data/eval/enroll")[model]]
        self.audio, self.prompt, self.gender = paths[test], texts[test], model[0]
        impostor = min((key for key in found if key[0] == model), key=found.get)[1]
        self.impostor = paths[impostor], texts[impostor]
        self.verifier = Verifier(folder / "model")
        self.voiceprint = self.verifier.enroll(self.enrolment, self.gender)

    def verify(self, audio=None, prompt=None):
        return self.verifier.verify(self.voiceprint, audio or self.audio, prompt or self.prompt, threshold=-999)


@pytest.fixture(scope="module")
def trial(finished):
    return Trial(finished)


def test_the_commands_with_a_moved_model(finished, trial, tmp_path):
    model, voiceprint = shutil.copytree(finished / "model", tmp_path / "moved"), tmp_path / "me.voiceprint"
    enrol = (
        "enroll",
        model,
        voiceprint,
        *(part for pair in trial.enrolment for part in pair),
        "--gender",
        trial.gender,
    )
    assert "Every digit is enrolled" in spkphon(*enrol).said
    assert stat.S_IMODE(voiceprint.stat().st_mode) == 0o600
    assert "already exists" in spkphon(*enrol, status=2).said
    decision = json.loads(
        spkphon("verify", model, voiceprint, trial.audio, trial.prompt, "--json", "--threshold", 0).stdout
    )
    assert decision["accepted"] and decision["llr"] == pytest.approx(trial.llr, abs=1e-3)
    assert [digit["word"] for digit in decision["digits"]] == trial.prompt.split()
    assert "voice does not match" in spkphon("verify", model, voiceprint, *trial.impostor, status=1).said
    assert "does not exist" in spkphon("verify", model, voiceprint, "absent.wav", "123", status=2).said
    assert (
        "nontarget dev trials"
        in spkphon("verify", model, voiceprint, *trial.impostor, "--false-accept", 1e-4, status=2).said
    )
    missing = json.loads(spkphon("enroll", model, voiceprint, trial.audio, trial.prompt, "--force", "--json").stdout)[
        "missing"
    ]
    assert missing == sorted(set("0123456789") - set(trial.prompt))
    prompt = spkphon("prompt", model, voiceprint, "--length", 8).stdout.split()
    assert len(prompt) == 8 and set(prompt) == set(trial.prompt.split())
    added = spkphon("enroll", model, voiceprint, *trial.enrolment[0], "--add")
    assert "Every digit is enrolled" in added.stdout and "synthetic speech" in added.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"moved", "me.voiceprint"}


def test_align_writes_ctm_and_textgrid(finished, trial, tmp_path):
    ctm = spkphon("align", finished / "model", trial.audio, trial.prompt, "--textgrid", tmp_path / "a.TextGrid").stdout
    assert len(ctm.splitlines()) == 5 and ctm in (finished / "ali/eval.ctm").read_text()
    tier = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False).getTier("digits")
    assert [entry.label for entry in tier.entries] == trial.prompt.split()


def test_no_command_writes_over_its_input_or_a_users_file(finished, trial, tmp_path):
    audio, notes = shutil.copy(trial.audio, tmp_path / "take.sph"), tmp_path / "notes"
    notes.write_text("mine")
    align = "align", finished / "model", audio, trial.prompt
    assert "this command did not write it" in spkphon(*align, "--ctm", notes, status=2).said
    for command in (*align, "--ctm", audio), ("enroll", finished / "model", audio, audio, trial.prompt):
        assert "both read and written" in spkphon(*command, "--force", status=2).said
    assert notes.read_text() == "mine" and filecmp.cmp(audio, trial.audio, shallow=False)


def test_score_gives_stage_8s_scores_in_its_order(finished):
    lines = [line.split() for line in spkphon("score", finished / "model", finished / "data/eval").stdout.splitlines()]
    expected = scores(finished)
    assert [(model, test) for model, test, _ in lines] == list(expected)
    assert [float(score) for _, _, score in lines] == pytest.approx(list(expected.values()), abs=1e-3)


def test_the_right_voice_with_the_wrong_digits_is_rejected(trial):
    assert trial.verify().accepted
    words = trial.prompt.split()
    for wrong in words[::-1], words[:2], [*words, *words]:
        assert trial.verify(prompt=" ".join(wrong)).reason == "the recording does not say the prompt"
    with pytest.raises(SpkphonError, match="was heard"):
        trial.verifier.enroll([(trial.audio, " ".join(words[::-1]))])


def test_silence_noise_and_other_sounds_are_rejected(trial):
    samples, rate = soundfile.read(trial.audio)
    for sound in np.zeros(3 * rate), seeded(0).normal(0, 0.1, 3 * rate), samples[::-1], samples[:2000]:
        assert not trial.verify((sound, rate)).accepted
    assert trial.verify((samples, rate)).llr == trial.verify().llr


def test_digit_scores_average_to_the_llr(trial):
    decision = trial.verify()
    mean = np.average([d.score for d in decision.digits], weights=[d.confidence for d in decision.digits])
    assert mean == pytest.approx(decision.llr, abs=1e-3)


def test_random_prompts(trial):
    prompts = {trial.verifier.random_prompt() for _ in range(50)}
    assert len(prompts) > 40 and all(len(set(prompt.split())) == 5 for prompt in prompts)
    partial = trial.verifier.enroll([(trial.audio, trial.prompt)])
    assert set(trial.verifier.random_prompt(7, partial).split()) <= set(trial.prompt.split())


def test_foreign_damaged_and_future_files_are_refused(finished, trial, tmp_path):
    with pytest.raises(SpkphonError, match="another model"):
        trial.verifier.verify(replace(trial.voiceprint, model_id="other"), trial.audio, trial.prompt)
    np.savez(tmp_path / "pickled.npz", outline=np.array([{}], object))
    (tmp_path / "text").write_text("hello")
    for name in "pickled.npz", "text":
        with pytest.raises(SpkphonError, match="damaged"):
            Voiceprint.load(tmp_path / name)
    description = shutil.copytree(finished / "model", tmp_path / "model") / "model.json"
    description.write_text(description.read_text().replace('"format_version": 2', '"format_version": 99'))
    with pytest.raises(SpkphonError, match="Upgrade spkphon"):
        Verifier(tmp_path / "model")


@pytest.mark.parametrize("folder", sorted((REPO / "tests/stored").glob("format*")), ids=lambda path: path.name)
def test_every_released_format_still_gives_its_score(folder):
    expected = json.loads((folder / "expected.json").read_text())
    decision = Verifier(folder / "model").verify(
        Voiceprint.load(folder / "voiceprint"), folder / "test.flac", expected["prompt"]
    )
    assert decision.llr == pytest.approx(expected["llr"], abs=0.01) and decision.prompt_matched


def test_a_stored_format_2_voiceprint_can_be_added_to():
    folder = REPO / "tests/stored/format2"
    verifier, voiceprint = Verifier(folder / "model"), Voiceprint.load(folder / "voiceprint")
    test = folder / "test.flac", json.loads((folder / "expected.json").read_text())["prompt"]
    grown = verifier.enroll([test], add_to=voiceprint)
    assert sum(grown.takes.values()) == sum(voiceprint.takes.values()) + 5
    assert verifier.verify(grown, *test).llr > verifier.verify(voiceprint, *test).llr
