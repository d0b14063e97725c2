"""Pretrained networks, by way of tiny ones with random weights in the shape of each toolkit's export."""

import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import kaldiio
import numpy as np
import onnx
import pytest
import soundfile
from helpers import TINY, audio_paths, corpus_of, made, run, scores, sets, spkphon, table, takes
from onnx import TensorProto, helper, numpy_helper

from spkphon.backend.cohort import Candidates, NormalisationSettings, with_cohort
from spkphon.backend.cosine import Cosine
from spkphon.backend.vectors import VectorScorer
from spkphon.config.load import load_config
from spkphon.errors import SpkphonError
from spkphon.features.fbank import Fbank
from spkphon.features.frontend import FrontEnd
from spkphon.speaker.network import NetworkExtractor, Pretrained
from spkphon.verifier import Verifier

CHANNELS, EMBEDDING = 24, 16
RANDOM = np.random.default_rng(0)
KERNEL = RANDOM.normal(0, 0.1, (CHANNELS, 80, 2)).astype(np.float32)
DENSE = RANDOM.normal(0, 1, (CHANNELS, EMBEDDING)).astype(np.float32)
node = helper.make_node

CONVOLVED = [
    node("Transpose", ["x"], ["turned"], perm=[0, 2, 1]),
    node("Conv", ["turned", "kernel"], ["convolved"], strides=[2]),
    node("Relu", ["convolved"], ["layer"]),
]
POOLINGS = {
    "mean": [node("ReduceMean", ["layer"], ["pooled"], axes=[2], keepdims=0)],
    "attentive": [
        node("Softmax", ["layer"], ["attention"], axis=2),
        node("Mul", ["attention", "layer"], ["weighted"]),
        node("ReduceMean", ["weighted"], ["first"], axes=[2], keepdims=0),
        node("ReduceMax", ["layer"], ["second"], axes=[2], keepdims=0),
        node("Add", ["first", "second"], ["pooled"]),
    ],
    "resnet": [
        node("Reshape", ["layer", "grid"], ["image"]),
        node("ReduceMean", ["image"], ["means"], axes=[3], keepdims=0),
        node("Flatten", ["means"], ["pooled"]),
    ],
}


def export(path, body=(*CONVOLVED, *POOLINGS["mean"]), wespeaker=False, bands=80, metadata=None, **saving):
    source, result = ("feats", "embs") if wespeaker else ("feature", "embedding")
    last = node("Sub", ["dense", "mean_vec"], [result]) if wespeaker else node("Identity", ["dense"], [result])
    nodes = [node("Identity", [source], ["x"]), *body, node("MatMul", ["pooled", "matrix"], ["dense"]), last]
    weights = {"kernel": KERNEL, "matrix": DENSE, "mean_vec": np.zeros(EMBEDDING, np.float32)}
    weights |= {"grid": np.array([1, 4, 6, -1]), "square": KERNEL[:, :, 0].T}
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(source, TensorProto.FLOAT, ["B", "T", bands])],
        [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path, **saving)
    return path


def imported(path, **settings):
    notes = []
    return Pretrained(network=path, **settings).imported(SimpleNamespace(note=notes.append)), notes


def features_for(network, *more):
    return load_config("conf/pretrained.yaml", [f"extractor.network={network}", *more]).systems["pretrained"].features


@pytest.mark.parametrize(("toolkit", "window", "scale"), [("wespeaker", "hamming", 1), ("3d_speaker", "povey", 32768)])
def test_fbanks_are_kaldis(kaldi, tmp_path, toolkit, window, scale):
    samples = np.random.default_rng(1).normal(0, 1000, 8000).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", samples, 16000)
    options = ["--num-mel-bins=80", "--dither=0", f"--window-type={window}"]
    command = [kaldi("compute-fbank-feats"), *options, "scp:echo a a.wav |", "ark:a.ark"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = np.maximum(dict(kaldiio.load_ark(str(tmp_path / "a.ark")))["a"] - 2 * np.log(scale), np.log(2.0**-23))
    assert FrontEnd.of(Fbank(toolkit=toolkit), 16000)(samples.astype(np.float32)) == pytest.approx(theirs, abs=2e-3)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100])
def test_fbanks_are_alike_at_any_rate_and_keep_time(rate):
    def heard(rate):
        times = np.arange(10 * rate) / rate
        frontend = FrontEnd.of(Fbank(), rate)
        frames = frontend((1000 * np.sin(2000 * np.pi * times) * (times > 9)).astype(np.float32))
        return frames[-20].argmax(), (frames.max(axis=1) > frames.max() - 1).argmax() * frontend.shift

    assert heard(rate) == pytest.approx(heard(16000), abs=0.011)


def test_the_toolkit_is_read_from_the_export(tmp_path):
    assert features_for(export(tmp_path / "a.onnx")).toolkit == "3d_speaker"
    assert features_for(export(tmp_path / "b.onnx", wespeaker=True)).toolkit == "wespeaker"
    assert features_for(export(tmp_path / "c.onnx", metadata={"framework": "wespeaker"})).toolkit == "wespeaker"
    assert features_for(tmp_path / "b.onnx", "extractor.toolkit=3D-Speaker").toolkit == "3d_speaker"


@pytest.mark.parametrize("pooling", POOLINGS)
def test_each_digit_pools_its_own_steps_of_the_frame_layer(tmp_path, pooling):
    extractor, notes = imported(export(tmp_path / "a.onnx", [*CONVOLVED, *POOLINGS[pooling]]))
    frames = np.random.default_rng(2).normal(3, 1, (161, 80))
    spoken = takes(frames, [0, 1, 0, 1], [0, 0, 4, 7], [40, 60, 60, 1])
    vectors = extractor(spoken)

    pairs = (frames[:100] - frames[:100].mean(axis=0)).reshape(50, 2, 80)
    layer = np.maximum(np.einsum("tkb,cbk->tc", pairs, KERNEL), 0)
    for vector, steps in zip(vectors, (layer[:20], layer[20:])):
        assert vector[EMBEDDING:] == pytest.approx(np.r_[steps.mean(axis=0), steps.std(axis=0)], abs=1e-4)
        assert pooling == "attentive" or vector[:EMBEDDING] == pytest.approx(layer.mean(axis=0) @ DENSE, abs=1e-4)
    assert not notes and len(vectors) == 4
    # A worker gets the extractor without its session, and an utterance's vectors owe nothing to its neighbours.
    assert (pickle.loads(pickle.dumps(extractor))(spoken.of(np.array([4]))) == vectors[2]).all()


def test_without_a_frame_layer_digits_get_the_utterances_embedding(tmp_path):
    body = [node("ReduceMax", ["x"], ["peak"], axes=[1], keepdims=0), node("MatMul", ["peak", "square"], ["pooled"])]
    extractor, notes = imported(export(tmp_path / "a.onnx", body))
    vectors = extractor(takes(RANDOM.normal(size=(60, 80)), [0, 1], [0, 0], [30, 30]))
    assert vectors.shape == (2, EMBEDDING) and (vectors[0] == vectors[1]).all() and "No frame layer" in notes[0]


def test_unusable_networks_are_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    custom = [*CONVOLVED, node("Mine", ["layer"], ["pooled"], domain="mine")]
    apart = {"save_as_external_data": True, "location": "weights.bin"}
    for path, cause in [
        (tmp_path / "absent.onnx", "no such network"),
        (tmp_path / "text.onnx", "not an ONNX model"),
        (export(tmp_path / "narrow.onnx", bands=40), "cannot be loaded|does not run"),
        (export(tmp_path / "custom.onnx", custom), "cannot be loaded"),
        (export(tmp_path / "frames.onnx", [node("MatMul", ["x", "square"], ["pooled"])]), "not one embedding"),
        (export(tmp_path / "apart.onnx", **apart), "weights in other files"),
    ]:
        with pytest.raises(SpkphonError, match=f"{path.name}: .*({cause})"):
            imported(path)
    stored = NetworkExtractor(np.fromfile("apart.onnx", np.uint8), None, EMBEDDING)
    with pytest.raises(SpkphonError, match="weights in other files"):
        stored(takes(np.zeros((1, 80)), [0], [0]))
    with pytest.raises(SpkphonError, match=r"--set extractor\.network="):
        imported(None)
    with pytest.raises(SpkphonError, match="no system has"):
        load_config("conf/best.yaml", ["extractor.network=custom.onnx"])
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(SpkphonError, match="extra `network`"):
        features_for("custom.onnx")


def test_a_network_may_be_named_on_the_hub(tmp_path, monkeypatch):
    asked = []

    def download(repository, file, revision):
        asked.append((repository, file, revision))
        if repository != "us/tiny":
            raise OSError("404")
        return export(tmp_path / "a.onnx", wespeaker=True)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    for address in "hf:us/tiny/onnx/CAM++.onnx", "https://huggingface.co/us/tiny/blob/v1/onnx/CAM%2B%2B.onnx":
        assert features_for(address).toolkit == "wespeaker"
    assert set(asked) == {("us/tiny", "onnx/CAM++.onnx", None), ("us/tiny", "onnx/CAM++.onnx", "v1")}
    for address, cause in ("hf:us/tiny", "names no file"), ("hf:us/other/a.onnx", "could not be downloaded"):
        with pytest.raises(SpkphonError, match=cause):
            features_for(address)


@pytest.mark.parametrize("on_means", [False, True])
def test_a_prior_pulls_each_moment_towards_the_usual_one(on_means):
    vectors = np.random.default_rng(3).normal(size=(14, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    speech, cosines = takes(vectors, [0] * 14, range(14)), vectors @ vectors.T
    # Six speakers enrol with utterances 0-5 and test with 6-11. The trial is 12 against 13.
    candidates = Candidates(speech, np.arange(14) % 6, np.full(14, ""), list(np.arange(6)[:, None]), np.arange(6, 12))
    bare = VectorScorer(np.zeros((1, 5), np.float32), [Cosine()])
    settings = NormalisationSettings(prior_speakers=3, prior_on_means=on_means)
    scorer = with_cohort(bare, candidates, "", settings, "equal", 1, print)
    impostors = np.array([np.delete(cosines[row, 6:12], row) for row in range(6)])
    sides = cosines[12, 6:12], cosines[:6, 13]
    means = [(6 * own.mean() + 3 * impostors.mean()) / 9 if on_means else own.mean() for own in sides]
    variances = [(6 * own.var() + 3 * impostors.var(axis=1).mean()) / 9 for own in sides]
    expected = np.sum((cosines[12, 13] - np.array(means)) / np.sqrt(variances))
    found = scorer.score(scorer.enrol([speech.of(np.array([12]))]), speech.of(np.array([13])))
    assert found[0, 0] == pytest.approx(expected, abs=1e-4)


def test_the_recipe_and_the_verifier_agree_and_run_the_network_once(again, tmp_path, monkeypatch):
    network, config = export(tmp_path / "tiny.onnx", wespeaker=True), tmp_path / "both.yaml"
    config.write_text(f"""
extends: {TINY}
primary: both
systems:
  both: {{fusion: {{systems: [paper, digits, whole]}}}}
  digits: {{extractor: {{kind: network}}, backend: {{kind: network}}, normalisation: {{prior_speakers: 10}}}}
  whole: {{like: digits, backend: {{compare: embeddings}}}}
""")
    done = run(*again[1], "--config", config, "--stop-stage", 8, *sets(f"extractor.network={network}"))
    folder = Path(done.stdout.rpartition("Results: ")[2].rstrip("\n"))
    assert len([place for place in made(done) if place.endswith("vectors/eval")]) == 1
    assert not (folder / "systems/digits/ubm").exists()
    assert scores(folder, "digits") != scores(folder, "whole")
    network.unlink()

    calls, embed = [], NetworkExtractor.__call__
    monkeypatch.setattr(NetworkExtractor, "__call__", lambda self, takes: calls.append(1) or embed(self, takes))
    data, verifier = folder / "data/eval", Verifier(folder / "model")
    paths, texts = audio_paths(data), {key: " ".join(words) for key, words in table(data / "text").items()}
    (model, test), expected = next(iter(scores(folder, "both").items()))
    spoken = table(data / "enroll")[model]
    gender = table(data / "spk2gender")[table(data / "utt2spk")[spoken[0]][0]][0]
    voiceprint = verifier.enroll([(paths[name], texts[name]) for name in spoken], gender=gender)
    assert verifier.verify(voiceprint, paths[test], texts[test]).llr == pytest.approx(expected, abs=0.02)
    assert len(calls) == 2

    # Adapting and scoring a list need only the model's own copy of the network.
    spkphon("adapt", folder / "model", corpus_of(folder, tmp_path / "corpus"), tmp_path / "adapted")
    adapted = [float(line.split()[2]) for line in spkphon("score", tmp_path / "adapted", data).stdout.splitlines()]
    assert np.corrcoef(adapted, list(scores(folder, "both").values()))[0, 1] > 0.5
