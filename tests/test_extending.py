"""Plug-ins, and experiments from Python."""

import json

import numpy as np
import pytest
from helpers import REPO, TINY, audio_paths, made, run, scores, spkphon, table

from spkphon import notebook
from spkphon.errors import SpkphonError

PLUGIN = '''
from dataclasses import dataclass

import numpy as np

from spkphon.features.plp import Plp
from spkphon.speaker.extractor_kind import ExtractorKind
from spkphon.tags import stored


class Emphasised(Plp):
    """PLP of the samples' differences."""

    kind: str = "emphasised"
    strength: float = 0.5

    def statics(self, samples, rate, window, shift):
        return super().statics(samples - self.strength * np.roll(samples, 1), rate, window, shift)


@stored("test_pooling")
@dataclass
class Pooling:
    columns: int

    def __call__(self, takes):
        return np.array([frames[:, : self.columns].mean(axis=0) for frames in takes.apart()])


class Pooled(ExtractorKind):
    """The mean frame."""

    kind: str = "pooled"
    columns: int = 10

    def train(self, speech, background, work):
        return Pooling(self.columns)
'''


def test_a_front_end_an_extractor_and_a_back_end_from_outside(again, tmp_path):
    folder, options = again
    plugins = tmp_path / "mine.py", REPO / "local/wccn_plugin.py"
    plugins[0].write_text(PLUGIN)
    parts = "features: {kind: emphasised, strength: 0.3}\nextractor: {kind: pooled, columns: 20}\nbackend: {kind: wccn}"
    (tmp_path / "mine.yaml").write_text(f"extends: {TINY}\nplugins: [mine.py, {plugins[1]}]\n{parts}\n")
    options[1], results = tmp_path / "mine.yaml", folder / "variants/mine"
    run(*options)
    assert notebook.load(results).vectors("dev").values.shape[1] == 20
    assert "The nearest is 'smoothing'" in run(*options, "--set", "backend.smothing=1", status=2).said

    paths, texts = audio_paths(results / "data/eval"), table(results / "data/eval/text")
    (model, test), expected = next(iter(scores(results).items()))
    enrolment = [
        part for key in table(results / "data/eval/enroll")[model] for part in (paths[key], "".join(texts[key]))
    ]
    enrol = "enroll", results / "model", tmp_path / "print", *enrolment, "--gender", model[0]
    assert "--plugin FILE" in spkphon(*enrol, status=2).said
    named = "--plugin", plugins[0], "--plugin", plugins[1]
    spkphon(*enrol, *named)
    attempt = results / "model", tmp_path / "print", paths[test], "".join(texts[test])
    said = spkphon("verify", *attempt, *named, "--json", "--threshold", -999).stdout
    assert json.loads(said)["llr"] == pytest.approx(expected, abs=2e-3)

    plugins[0].write_text(PLUGIN.replace("mean(axis=0)", "std(axis=0)"))
    assert "systems/paper/vectors/eval" in made(run(*options, "--stop-stage", 6))


def test_running_and_reading_from_python(again, demo, finished):
    folder, _ = again
    done = notebook.run(TINY, demo, folder, {"backend.kind": "cosine"}, quiet=True)
    assert done.folder == folder / "variants/tiny+backend.kind=cosine" and done.systems == ["paper"]

    found, vectors, frames = done.scores("eval"), done.vectors("eval"), done.features("eval")
    assert dict(zip(zip(found.models, found.tests), found.values)) == scores(done.folder) != scores(finished)
    assert found.values[found.target].mean() > found.values[~found.target].mean()
    assert list(frames) == list(texts := table(folder / "data/eval/text")) and frames["f095_02_064"].shape[1] == 60
    assert vectors.words[vectors.utterances == "f095_02_064"].tolist() == texts["f095_02_064"]
    assert vectors.values.shape == (len(vectors.speakers), 30) and np.isfinite(vectors.values).all()
    assert 0 <= done.table().filter(set="eval", gender="all")["eer"].item() < 30

    with pytest.raises(SpkphonError, match="Choose from paper"):
        done.scores("eval", "other")
    with pytest.raises(SpkphonError, match="The nearest is 'components'"):
        notebook.run(TINY, demo, folder, {"ubm.componets": 8}, quiet=True)
