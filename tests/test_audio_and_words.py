import numpy as np
import pytest
import soundfile

from spkphon.errors import SpkphonError
from spkphon.formats.audio import AudioError, Recording, probe
from spkphon.formats.words import parse_words

FORMATS = [
    ("a.wav", "WAV", "PCM_24", 48000, 2),
    ("a.wav", "WAV", "FLOAT", 22050, 1),
    ("a.flac", "FLAC", "PCM_16", 44100, 2),
    ("a.sph", "NIST", "PCM_16", 16000, 1),
    ("a.ogg", "OGG", "VORBIS", 16000, 1),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 32000, 1),
]


def tone(folder, name, container, subtype, rate, channels, seconds=4):
    wave = 0.25 * np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate) + np.random.default_rng(0).normal(
        0, 0.01, seconds * rate
    )
    soundfile.write(folder / name, np.tile(wave[:, None], channels), rate, subtype, format=container)
    return folder / name


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_signal(tmp_path, kind):
    samples, _ = Recording(str(tone(tmp_path, *kind))).read(8000)
    assert len(samples) == 32000
    assert samples.std() == pytest.approx(8192 / np.sqrt(2), rel=0.06)
    assert np.abs(np.fft.rfft(samples)).argmax() == 4 * 440


@pytest.mark.parametrize("kind", FORMATS)
def test_truncation_is_found_in_every_format(tmp_path, kind):
    path = tone(tmp_path, *kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "truncated" in str(probe(Recording(str(path)), 1))


def test_limits_and_remedies(tmp_path):
    with pytest.raises(AudioError, match="the limit is 120 s"):
        Recording(str(long := tone(tmp_path, "a.wav", "WAV", "PCM_16", 8000, 1, 121))).read()
    assert len(Recording(str(long), 100, 101.5).read()[0]) == 12000
    (tmp_path / "b.sph").write_bytes(
        b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000)
    )
    assert "sph2pipe" in str(probe(Recording(str(tmp_path / "b.sph")), 1))


@pytest.mark.parametrize(
    "text",
    ["0123", "0 1 2 3", "0-1-2-3", "Zero one two three", "oh, ONE, 2 three.", "'0123", "\u0660\u0661\u0662\u0663"],
)
def test_one_prompt_in_many_spellings(text):
    assert parse_words(text) == ("0", "1", "2", "3")


def test_other_languages_are_kept():
    assert parse_words("Fu\u0308nf  zwo") == ("fünf", "zwo")


@pytest.mark.parametrize(
    ("text", "message"),
    [("123.0", "leading zeros"), ("1.23E+09", "leading zeros"), (" ", "no words"), ("1" * 101, "more than 100")],
)
def test_doubtful_prompts_are_refused(text, message):
    with pytest.raises(SpkphonError, match=message):
        parse_words(text)
