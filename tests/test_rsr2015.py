import os
import shutil

import numpy as np
import pytest
import soundfile
from helpers import keys

from spkphon.config.load import load_config
from spkphon.corpora.demo import speaker_names
from spkphon.corpora.prepare import prepare
from spkphon.corpora.rsr2015_lists import read_prompts, set_of
from spkphon.corpora.summary import summary
from spkphon.errors import Faults, SpkphonError
from spkphon.formats.audio import write_audio
from spkphon.sharding import in_series


def index_of(root, *assignments):
    config = load_config("conf/rsr2015.yaml", assignments)
    return prepare(config.corpus, config.lexicons, root, root / "made", in_series).index


@pytest.fixture(scope="module")
def clean(demo):
    return index_of(demo)


@pytest.fixture
def copy(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "copy", copy_function=os.link)


def rewrite(path, change):
    text = change(path.read_text())
    path.unlink()
    path.write_bytes(text.encode())


def test_the_sets_are_those_of_table_1():
    speakers = speaker_names(300)
    counts = [sum(s[0] == g and set_of(s) == name for s in speakers) for name in ("bkg", "dev", "eval") for g in "mf"]
    assert counts == [50, 47, 50, 47, 57, 49] and set_of("f048") == "dev"


def test_the_protocol_follows_the_sessions(clean):
    for trials in clean.trials.values():
        assert set(clean.sessions[trials.enrolled]) == {"01", "04", "07"} and set(trials.enrolled_counts) == {3}
        assert not set(clean.sessions[trials.test]) & {"01", "04", "07"} and set(clean.word_counts[trials.test]) == {5}
        assert np.array_equal(clean.genders[trials.test], clean.model_genders(trials))
    assert any("Table 2, quoted: 6,120 and 342,720" in line for line in summary(clean, []))


def test_a_copy_in_another_shape_gives_the_same_corpus(copy, clean):
    for folder in list((copy / "sph").iterdir()):
        folder.rename(copy / folder.name.upper())
    for path in list(copy.glob("MALE/*/*.sph")):
        soundfile.write(path.with_name(path.stem.upper() + ".WAV"), *soundfile.read(path, dtype="int16"))
        path.unlink()
    (copy / "MALE/m001/m001_01_001.sph").write_text("Part 1, never opened")
    (copy / "key/part3/trn/3seq10_10seq5_eval_m.trn").write_text("m101_01 another task")
    rewrite(copy / "infos/promptpart3.lst", lambda text: text.replace(",", "\t").strip())
    for path in list(copy.glob("key/part3/*/*_[mf].*")):
        rewrite(
            path,
            lambda text: "A title\r\n" + text.upper().replace(",", "\t").replace("/", "/more\\").replace("\n", "\r\n"),
        )
        path.rename(path.with_name(path.name.upper().replace("TESTDEV", "TEST_DEV")))
    assert keys(index_of(copy)) == keys(clean)


def test_prompts_are_read_by_shape(tmp_path):
    (tmp_path / "p").write_text(
        "Part 3, 2014\ndigits;sentence;session\n9-2-5-1-6;64;1;a note\n02 065 0 1 2 3 4\n03,066,01234\n"
    )
    prompts = read_prompts(tmp_path / "p", faults := Faults())
    assert not faults.errors
    assert ["".join([*key, *words]) for key, (words, _) in prompts.items()] == [
        "0106492516",
        "0206501234",
        "0306601234",
    ]


def test_silent_and_missing_files_are_left_out_and_listed(copy, clean):
    trials = clean.trials["eval"]
    silent, missing = np.unique(trials.test)[:2]
    for row in silent, missing:
        (path := next(copy.rglob(f"{clean.ids[row]}.sph"))).unlink()
        if row == silent:
            write_audio(path, np.zeros(32000), 16000)
    index = index_of(copy)
    assert len(index.trials["eval"].test) == np.sum(~np.isin(trials.test, [silent, missing]))
    assert f"{clean.ids[silent]} (silent; in {np.sum(trials.test == silent)} trials)" in " ".join(index.notes)
    assert f"{clean.ids[missing]} (missing" in " ".join(index.notes)


def test_one_bad_file_or_model_does_not_stop_the_run(copy, clean):
    names = clean.ids[np.unique(clean.trials["eval"].test)[:3]]
    empty, garbled, short = (next(copy.rglob(f"{name}.sph")) for name in names)
    for path in empty, garbled, short:
        path.unlink()
    empty.write_bytes(b"")
    garbled.write_bytes(b"NIST_1A and no more")
    write_audio(short, np.arange(800), 16000)
    rewrite(copy / "key/part3/trn/3seq10_dev_m.trn", lambda text: text.partition("\n")[2])
    index = index_of(copy)
    lost, notes = (
        np.sum(clean.trials["dev"].model == clean.trials["dev"].models.index("m051_01")),
        " ".join(index.notes),
    )
    assert all(f"{name} ({defect}; in" in notes for name, defect in zip(names, ["broken", "broken", "short"]))
    assert f"m051_01 (not in the enrolment list; in {lost} trials)" in notes
    assert len(index.trials["dev"].test) == len(clean.trials["dev"].test) - lost


def test_a_partial_copy_passes(copy):
    for folder in "male/m101", "female/f001", "female/f048":
        shutil.rmtree(copy / "sph" / folder)
    assert not {"m101", "f001", "f048"} & set(index_of(copy).speakers)


def test_all_faults_come_at_once(copy):
    (copy / "key/part3/ndx/seq5_testdev_f.ndx").unlink()
    rewrite(copy / "key/part3/ndx/seq5_testeval_m.ndx", lambda text: text.replace("Y,N,N,N", "N,N,Y,N", 1))
    for broken in list(copy.glob("sph/male/m001/*.sph")):  # too many to be left out unasked
        broken.unlink()
        broken.write_bytes(b"")
    with pytest.raises(SpkphonError) as caught:
        index_of(copy)
    for message in (
        "no .ndx list for dev, gender f",
        "seq5_testeval_m.ndx:1: the flags contradict",
        "m001_02_064.sph is empty",
    ):
        assert message in str(caught.value)


def test_without_lists_trials_are_made_only_on_request(copy):
    shutil.rmtree(copy / "key")
    with pytest.raises(SpkphonError, match="trials_from_names"):
        index_of(copy)
    assert "not the official lists" in " ".join(index_of(copy, "corpus.rsr2015.trials_from_names=true").notes)


def test_a_wrong_folder(tmp_path):
    with pytest.raises(SpkphonError, match=r"(?s)no Part 3 audio.*promptpart3.lst is missing"):
        index_of(tmp_path)
