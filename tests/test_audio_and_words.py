import io
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from spkphon.errors import SpkphonError
from spkphon.formats.audio import AudioError, Recording, probe, samples_of
from spkphon.formats.words import parse_words

FORMATS = [
    ("a.wav", "WAV", "PCM_24", 48000, 2),
    ("a.wav", "WAV", "FLOAT", 22050, 1),
    ("a.flac", "FLAC", "PCM_16", 44100, 2),
    ("a.sph", "NIST", "PCM_16", 16000, 1),
    ("a.ogg", "OGG", "VORBIS", 16000, 1),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 32000, 1),
]
OTHER_FORMATS = [("a.snd", container, "PCM_16", 8000, 1) for container in ("RF64", "W64", "AIFF", "AU")]


def tone(folder, name, container, subtype, rate, channels, seconds=4):
    wave = 0.25 * np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate) + np.random.default_rng(0).normal(
        0, 0.01, seconds * rate
    )
    soundfile.write(folder / name, np.tile(wave[:, None], channels), rate, subtype, format=container)
    return folder / name


@pytest.mark.parametrize("kind", FORMATS + OTHER_FORMATS)
def test_every_format_gives_the_same_signal(tmp_path, kind):
    samples, _ = Recording(str(tone(tmp_path, *kind))).read(8000)
    assert len(samples) == 32000
    assert samples.std() == pytest.approx(8192 / np.sqrt(2), rel=0.06)
    assert np.abs(np.fft.rfft(samples)).argmax() == 4 * 440


@pytest.mark.parametrize("kind", FORMATS + OTHER_FORMATS)
def test_truncation_is_found_in_every_format(tmp_path, kind):
    path = tone(tmp_path, *kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "truncated" in str(probe(Recording(str(path)), 1))


def encoded(path, container, codec, rate, piped):
    """Two seconds of loud noise and then a quiet tone, so that a variable bit rate varies."""
    wave = 0.1 * np.sin(2 * np.pi * 440 * np.arange(2 * rate) / rate)
    wave[: rate // 4] = np.random.default_rng(0).uniform(-0.5, 0.5, rate // 4)
    buffer = io.BytesIO()
    with av.open(SimpleNamespace(write=buffer.write) if piped else buffer, "w", format=container) as file:
        stream = file.add_stream(codec, rate, layout="mono", options={"abr": "1"} if container == "mp3" else {})
        frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    path.write_bytes(buffer.getvalue())
    return str(path)


@pytest.mark.parametrize(
    "kind",
    [
        ("ipod", "aac", 44100, False),
        ("adts", "aac", 16000, True),
        ("webm", "libopus", 48000, True),
        ("webm", "libopus", 48000, False),
        ("mp3", "libmp3lame", 16000, True),
        ("flac", "flac", 16000, True),
        ("wav", "libmp3lame", 16000, False),
        ("wav", "pcm_s16le", 16000, True),
    ],
)
def test_files_from_phones_browsers_and_pipes_are_read_whole(tmp_path, kind):
    path = encoded(tmp_path / "audio", *kind)
    samples, _ = Recording(path).read(8000)
    assert 15900 <= len(samples) < 17200
    assert samples[6000:14000].std() == pytest.approx(3277 / np.sqrt(2), rel=0.1)
    assert np.abs(np.fft.rfft(samples[6000:14000])).argmax() == 440
    whole, rate = Recording(path).read()
    assert np.array_equal(Recording(path, 0.5, 1.5).read()[0], whole[rate // 2 : 3 * rate // 2])
    if not kind[-1]:
        (tmp_path / "cut").write_bytes((tmp_path / "audio").read_bytes()[:-5000])
        assert "truncated" in str(probe(Recording(str(tmp_path / "cut")), 1))


def test_a_tag_that_is_not_utf_8_is_no_damage(tmp_path):
    path = Path(encoded(tmp_path / "audio", "ipod", "aac", 44100, False))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4\xff\xfe"))
    assert len(Recording(str(path)).read(8000)[0]) >= 15900


def test_a_wav_whose_sizes_were_left_at_zero(tmp_path):
    path = tone(tmp_path, "a.wav", "WAV", "PCM_16", 8000, 1)
    expected, data = Recording(str(path)).read()[0], bytearray(path.read_bytes())
    data[4:8] = data[40:44] = bytes(4)
    path.write_bytes(data)
    assert np.array_equal(Recording(str(path)).read()[0], expected)


@pytest.mark.parametrize("tail", [b"TAG".ljust(128), b"APETAGEX".ljust(900, b"\1"), bytes(20000)], ids=len)
def test_tags_and_padding_after_an_mp3_are_no_damage(tmp_path, tail):
    path = tone(tmp_path, *FORMATS[-1])
    expected = soundfile.read(path)[0] * 32768
    path.write_bytes(path.read_bytes() + tail)
    assert Recording(str(path)).read()[0][: len(expected)] == pytest.approx(expected, abs=1)


def test_a_wav_that_goes_on_past_its_header(tmp_path):
    whole = tone(tmp_path, "a.wav", "WAV", "PCM_16", 8000, 1).read_bytes()
    path = tone(tmp_path, "a.wav", "WAV", "PCM_16", 8000, 1, seconds=1)
    start = path.read_bytes()
    for tail in bytes(20000), b"ID3" + whole[44:], whole[44:200]:
        path.write_bytes(start + tail)
        assert probe(Recording(str(path)), 1).seconds == 1
    path.write_bytes(start[:44] + whole[44:])
    assert "past the 1.00 s" in str(probe(Recording(str(path)), 1))


@pytest.mark.parametrize("kind", [("mp3", "libmp3lame"), ("ogg", "libopus")])
def test_joined_files_are_read_whole_and_quietly(tmp_path, capfd, kind):
    parts = [Path(encoded(tmp_path / "audio", *kind, 48000, False)).read_bytes() for _ in range(2)]
    (path := tmp_path / "joined").write_bytes(b"".join(parts))
    assert probe(Recording(str(path)), 1).seconds == pytest.approx(4, abs=0.1)
    path.write_bytes(b"".join(parts)[:-3000] if kind[0] == "ogg" else parts[0][:-8000])
    assert "truncated" in str(probe(Recording(str(path)), 1)) and not capfd.readouterr().err


def test_telephone_codecs(tmp_path):
    soundfile.write(tmp_path / "a.gsm", 0.25 * np.sin(np.arange(8000) / 3), 8000, "GSM610", format="RAW")
    assert Recording(str(tmp_path / "a.gsm")).read()[0].std() == pytest.approx(8192 / np.sqrt(2), rel=0.1)
    speech, pause = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5) + b"\x7c" * 9  # RFC 4867: frames of 20 ms
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + speech * 20 + pause + speech * 20)
    assert len(Recording(str(tmp_path / "a.amr")).read()[0]) == 8000


@pytest.mark.parametrize("default", [1, None])
def test_the_default_track_is_the_one_heard(tmp_path, default):
    with av.open(path := str(tmp_path / "a.mkv"), "w") as file:
        tracks = [file.add_stream("pcm_s16le", 8000, layout="mono") for _ in range(2)]
        for number, track in enumerate(tracks):
            track.disposition = int(number == default)
        for number, track in enumerate(tracks):
            frame = av.AudioFrame.from_ndarray(np.full((1, 4000), number, np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            file.mux(track.encode(frame))
    if default:
        assert set(Recording(path).read()[0]) == {1}
    else:
        assert "2 audio tracks" in str(probe(Recording(path), 1))


def test_a_playlist_is_not_followed(tmp_path):
    tone(tmp_path, "a.wav", "WAV", "PCM_16", 8000, 1)
    (tmp_path / "b.m4a").write_text("ffconcat version 1.0\nfile a.wav\n")
    assert "unreadable" in str(probe(Recording(str(tmp_path / "b.m4a")), 1))


def test_channels_may_come_first_and_may_cancel(tmp_path):
    wave = np.random.default_rng(0).integers(-3000, 3000, 8000).astype(np.int16)
    for values in wave[None], np.stack([wave, wave]), np.stack([wave, -wave], axis=1):
        assert np.array_equal(samples_of(values, 8000, 8000), wave)
    soundfile.write(tmp_path / "a.wav", values, 8000)
    assert np.array_equal(Recording(str(tmp_path / "a.wav")).read()[0], wave)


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
    [
        "0123",
        "0,1,2,3",
        "01,23",
        "0 1 2 3",
        "0-1-2-3",
        "Zero one two three",
        "oh, ONE, 2 three.",
        "'0123",
        "\u0660\u0661\u0662\u0663",
    ],
)
def test_one_prompt_in_many_spellings(text):
    assert parse_words(text) == ("0", "1", "2", "3")


def test_other_languages_are_kept():
    assert parse_words("Fu\u0308nf  zwo") == ("fünf", "zwo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("123.0", "leading zeros"),
        ("60521,00", "a number"),
        ("60.521,00", "a number"),
        ("1.23E+09", "leading zeros"),
        (" ", "no words"),
        ("1" * 101, "more than 100"),
    ],
)
def test_doubtful_prompts_are_refused(text, message):
    with pytest.raises(SpkphonError, match=message):
        parse_words(text)
