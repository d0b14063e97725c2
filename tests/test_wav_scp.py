"""Kaldi's wav.scp and segments, as we read them and as Kaldi reads ours."""

import subprocess
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import ENVIRONMENT, REPO

from spkphon.arrays import seeded
from spkphon.corpora.export import write_data_directories
from spkphon.corpora.options import CorpusSettings
from spkphon.corpora.prepare import prepare
from spkphon.errors import SpkphonError
from spkphon.formats.audio import Recording
from spkphon.formats.text import read_table
from spkphon.formats.wav_scp import audio_files, entry_for, portable_entries, read_recordings
from spkphon.sharding import in_series


def pcm(*seed, channels=1):
    return seeded(*seed).integers(-3000, 3000, (4000, channels)).astype(np.int16)


def heard(folder, allow_commands=False):
    segments = folder / "segments" if (folder / "segments").exists() else None
    recordings = read_recordings(folder / "wav.scp", segments, allow_commands, folder / "scratch")
    return {key: recording.read()[0].tolist() for key, recording in recordings.items()}


def test_the_sides_of_a_call_are_kept_apart(tmp_path):
    soundfile.write(tmp_path / "call.wav", call := pcm(0, channels=2), 8000)
    soundfile.write(tmp_path / "side.wav", call[:, 1], 8000)
    (tmp_path / "wav.scp").write_text("a call.wav\nb call.wav\nc side.wav\n")
    (tmp_path / "reco2file_and_channel").write_text("a call A\nb call B\nc call B\n")
    expected = dict(zip("abc", call.T[[0, 1, 1]].tolist()))
    (moved := tmp_path / "moved").mkdir()
    (moved / "wav.scp").write_text("".join(f"{k} {v}\n" for k, v in portable_entries(tmp_path / "wav.scp").items()))
    assert heard(tmp_path) == heard(moved) == expected
    (tmp_path / "segments").write_text("u b 0 0.25\n")
    assert heard(tmp_path) == {"u": expected["b"][:2000]}


def exported(corpus, folder):
    prepared = prepare(CorpusSettings(), [None], corpus, folder / "made", in_series)
    write_data_directories(folder, prepared.index)
    return prepared


def test_entries_into_an_archive(tmp_path):
    sounds = {key: pcm(key)[:, 0] for key in "ab"}
    kaldiio.save_ark(str(tmp_path / "w.ark"), {k: (8000, v) for k, v in sounds.items()}, scp=str(tmp_path / "wav.scp"))
    assert heard(tmp_path) == {key: samples.tolist() for key, samples in sounds.items()}
    assert audio_files(tmp_path / "wav.scp") == {key: [tmp_path / "w.ark"] for key in sounds}
    (tmp_path / "wav.scp").write_text("a w.ark:9\n")
    with pytest.raises(SpkphonError, match="no WAV at byte 9"):
        heard(tmp_path)


@pytest.mark.parametrize("base", [".", "data/train"])
def test_commands_find_their_files_from_the_working_folder_or_the_corpus(tmp_path, monkeypatch, base):
    (folder := tmp_path / "data/train").mkdir(parents=True)
    soundfile.write(tmp_path / base / "a.flac", pcm(0), 8000)
    (folder / "wav.scp").write_text("plain a.flac\npiped cat a.flac |\n")
    monkeypatch.chdir(tmp_path)
    assert heard(folder, True) == dict.fromkeys(["plain", "piped"], pcm(0)[:, 0].tolist())
    assert audio_files(folder / "wav.scp")["piped"] == [tmp_path / base / "a.flac"]
    with pytest.raises(SpkphonError, match=r"wav.scp:2: .*allow_commands"):
        heard(folder)


def test_segments_choose_a_channel_and_keep_it_in_the_export(tmp_path):
    soundfile.write(tmp_path / "call.wav", both := pcm(0, channels=2), 8000)
    (tmp_path / "wav.scp").write_text("call call.wav\n")
    (tmp_path / "segments").write_text("a-1 call 0 0.25 0\nb-1 call 0.100125 -1 1\n")
    (tmp_path / "text").write_text("a-1 1\nb-1 1\n")
    (tmp_path / "utt2spk").write_text("a-1 a\nb-1 b\n")
    exported(tmp_path, tmp_path / "out")
    expected = {"a-1": both[:2000, 0].tolist(), "b-1": both[801:, 1].tolist()}
    assert heard(tmp_path) == heard(tmp_path / "out/bkg") == expected
    (tmp_path / "segments").write_text("a-1 call 0 0.25 2\n")
    with pytest.raises(SpkphonError, match="has no channel 2"):
        heard(tmp_path)


def test_kaldi_reads_our_directories(tmp_path, kaldi):
    files = {"a b.wav": "WAV", "it's $x.flac": "FLAC", "c.sph": "NIST", "d|e.wav": "WAV"}
    for name, container in files.items():
        soundfile.write(tmp_path / name, pcm(name), 8000, format=container)
    rows = [f'{name},"{speaker}",1,bkg' for name, speaker in zip(files, ["#7", "Smith, John", "Zoë", "Zoë"])]
    (tmp_path / "list.csv").write_text("\n".join(["path,speaker,text,set", *rows]))
    index = exported(tmp_path / "list.csv", tmp_path / "out").index
    folder, expected = tmp_path / "out/bkg", {k: pcm(Path(p).name) for k, p in zip(index.ids, index.paths)}
    command = [kaldi("wav-copy"), f"scp:{folder}/wav.scp", f"ark:{tmp_path}/copy.ark"]
    subprocess.run(command, check=True, capture_output=True, env=ENVIRONMENT, cwd=REPO)
    copies = {key: samples.tolist() for key, (_, samples) in kaldiio.load_ark(str(tmp_path / "copy.ark"))}
    assert copies == heard(folder) == {key: samples[:, 0].tolist() for key, samples in expected.items()}
    assert read_table(folder / "wav.scp")["#7-a_b"] == str(tmp_path / "a b.wav")
    assert set(read_table(folder / "utt2dur").values()) == {"0.5"} and (folder / "sample_rate").read_text() == "8000\n"


def test_ids_that_kaldis_scripts_refuse_get_a_warning(tmp_path):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", pcm(name), 8000)
    for mark, is_refused in ("_", True), ("-", False):
        (tmp_path / "list.csv").write_text(f"path,speaker,text,id\na.wav,1,1,1{mark}2\nb.wav,13,1,13{mark}1\n")
        warnings = exported(tmp_path / "list.csv", tmp_path / "out").warnings
        assert any("validate_data_dir" in warning for warning in warnings) == is_refused


def test_any_entry_that_we_write_reads_back_the_same(tmp_path):
    rng, pieces = seeded(0), [*"a1 '\"|:$;#\\é]", ":12", " --channel 1", ".wav"]
    recordings = {
        str(key): Recording(
            "/" + "".join(rng.choice(pieces, rng.integers(1, 6))), channel=[None, 1][key % 2], offset=7 * (key % 3)
        )
        for key in range(400)
    }
    lines = [f"{key} {entry_for(one, one.channel is None and rng.random() < 0.7)}\n" for key, one in recordings.items()]
    (tmp_path / "wav.scp").write_text("".join(lines))
    assert read_recordings(tmp_path / "wav.scp", None, False, tmp_path) == recordings
