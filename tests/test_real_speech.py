"""Accuracy on real speech, at the paper's sizes. These skip where the recordings are absent."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import results, run, scores, sets, table

from spkphon.config.load import load_config
from spkphon.corpora.clips import samples_checksum
from spkphon.formats.audio import Recording, probe
from spkphon.formats.ctm import agreement, read_ctm
from spkphon.takes import Cuts


@pytest.fixture(scope="module")
def hyke(real_speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hyke")
    run(
        "--config",
        "conf/custom.yaml",
        "--corpus",
        real_speech / "data/hyke",
        "--exp",
        folder,
        *sets("aligner.lexicon=english", "extractor.iterations=4", "report.replicates=100"),
    )
    return folder


def test_paper_is_no_worse_than_kaldi(hyke, real_speech):
    theirs = json.loads((real_speech / "peer/eer.json").read_text())["hyke"]["plda"]["pooled"]
    assert float(results(hyke)["paper", "pooled", "all"]["eer"]) <= theirs
    sizes = json.loads((hyke / "sizes.json").read_text())
    assert (sizes["ubm_components"], sizes["ivector_rank"]) == (256, 400)


def test_digit_centres_agree_with_kaldi(hyke, real_speech):
    names = "bkg", "dev", "eval"
    ids = np.array([key for name in names for key in table(hyke / "data" / name / "text")])
    ours, theirs = (
        Cuts.joined(read_ctm(folder / f"{name}.ctm", ids, list("0123456789")) for name in names)
        for folder in (hyke / "ali", real_speech / "peer/hyke")
    )
    assert len(theirs) == 6500 and agreement(ours, theirs)["centres_within_100ms"] >= 95


def test_wrong_prompts_are_refused(hyke):
    (record,) = hyke.glob("store/check_prompts-*/record.json")
    _, refused, accepted, *_ = json.loads(record.read_text())["record"]["facts"]["prompt_rates"]["eval"].values()
    assert accepted < 1 and refused < 2


def test_the_same_prompts_for_every_speaker_are_caught(hyke, tmp_path):
    corpus = shutil.copytree(hyke / "data", tmp_path / "corpus")
    texts = table(corpus / "bkg/text")
    first = {}
    lines = [f"{name} {' '.join(first.setdefault((name[4:], len(words)), words))}\n" for name, words in texts.items()]
    (corpus / "bkg/text").write_text("".join(lines))
    assert (
        "transcripts of bkg"
        in run("--config", "conf/custom.yaml", "--corpus", corpus, "--exp", tmp_path / "exp", status=2).said
    )


def test_connected_speech_of_held_out_speakers(real_speech, tmp_path):
    options = (
        "--corpus",
        real_speech / "data/an4",
        "--exp",
        tmp_path,
        "--stop-stage",
        3,
        *sets("aligner.lexicon=english"),
    )
    assert float(re.search(r"eval: WER ([\d.]+)", run("--config", "conf/custom.yaml", *options).said)[1]) < 10


def test_a_corpus_too_small_for_most_models(real_speech, tmp_path):
    said = run(
        "--config", "conf/fsdd.yaml", "--corpus", real_speech / "data/fsdd", "--exp", tmp_path, "--stop-stage", 8
    ).said
    assert "ivector_rank is capped" in said and np.isfinite(list(scores(tmp_path).values())).all()


@pytest.mark.parametrize("name", ["fsdd", "arabic"])
def test_download_checksums_describe_the_corpora(real_speech, name):
    folder = real_speech / "data" / name
    probes = {
        p.relative_to(folder).as_posix(): probe(Recording(str(p)), 1)
        for p in folder.rglob("*.*")
        if p.suffix in (".wav", ".flac")
    }
    assert samples_checksum(probes) == load_config(f"conf/{name}.yaml").corpus.clips.download.samples_sha256
