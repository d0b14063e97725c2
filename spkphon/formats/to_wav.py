"""Writes any audio that we read to standard output as 16-bit mono WAV, for the pipes in our wav.scp files."""

import argparse
import math
import sys

from spkphon.errors import exit_code
from spkphon.formats.audio import Recording, encoded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channel", type=int, help="counted from 0; by default the channels are mixed")
    parser.add_argument("--offset", type=int, default=0, help="the byte at which the audio begins in an archive")
    parser.add_argument("path")
    options = parser.parse_args()
    recording = Recording(options.path, channel=options.channel, offset=options.offset)
    with recording.opened(math.inf) as sound:
        sys.stdout.buffer.write(encoded(recording.samples(sound, math.inf), sound.rate))


if __name__ == "__main__":
    sys.exit(exit_code(main))
