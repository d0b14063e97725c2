"""Time verification with the model of a finished experiment: loaded, and as a cold command."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from spkphon.formats.audio import Recording
from spkphon.formats.text import read_table
from spkphon.formats.wav_scp import audio_files
from spkphon.verifier import Verifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    folder = parser.parse_args().exp
    texts, enroll = (read_table(folder / "data/eval" / name) for name in ("text", "enroll"))
    paths = {name: str(files[0]) for name, files in audio_files(folder / "data/eval/wav.scp").items()}
    verifier = Verifier(folder / "model")
    voiceprint = verifier.enroll((paths[name], texts[name]) for name in next(iter(enroll.values())).split())
    seconds = {name: len(Recording(path).read(8000)[0]) / 8000 for name, path in list(paths.items())[:300]}
    tests, times = sorted(seconds, key=lambda name: abs(seconds[name] - 3))[:30], []
    for name in tests:
        started = time.perf_counter()
        verifier.verify(voiceprint, paths[name], texts[name])
        times.append(time.perf_counter() - started)
    duration = median(seconds[name] for name in tests)
    print(
        f"loaded: median {1000 * median(times):.1f} ms for {duration:.1f} s, or {100 * median(times) / duration:.2f}%"
    )
    with tempfile.TemporaryDirectory() as scratch:
        voiceprint.save(saved := Path(scratch, "voiceprint"))
        command = [
            Path(sys.executable).with_name("spkphon"),
            "verify",
            folder / "model",
            saved,
            paths[name],
            texts[name],
        ]
        started = time.perf_counter()
        status = subprocess.run(list(map(str, command)), capture_output=True).returncode
        print(f"cold command: {time.perf_counter() - started:.2f} s, exit code {status}")


if __name__ == "__main__":
    main()
