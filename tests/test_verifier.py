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
from spkphon.verifier import Verifier, Voiceprint


class Trial:
    """The finished experiment's best target trial."""

    def __init__(self, folder):
        found = scores(folder)
        (model, test), self.llr = max(
            ((k, v) for k, v in found.items() if k[0][:4] == k[1][:4]), key=lambda item: item[1]
        )
        paths, texts = (
            {k: " ".join(v) for k, v in table(folder / "data/eval" / name).items()} for name in ("wav.scp", "text")
        )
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
    assert {path.name for path in tmp_path.iterdir()} == {"moved", "me.voiceprint"}


def test_align_writes_ctm_and_textgrid(finished, trial, tmp_path):
    ctm = spkphon("align", finished / "model", trial.audio, trial.prompt, "--textgrid", tmp_path / "a.TextGrid").stdout
    assert len(ctm.splitlines()) == 5 and ctm in (finished / "ali/eval.ctm").read_text()
    tier = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False).getTier("digits")
    assert [entry.label for entry in tier.entries] == trial.prompt.split()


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
