"""The one Python process in which run.sh runs its steps, so that libraries load and workers start only once.

It is started with the experiment's options, and answers with the experiment's folders. Then it reads commands from
descriptor 3, each a count and that many strings, all ended by NUL: the working folder, the script and its
arguments. It runs each as the shell would, and writes the exit status to descriptor 4.
"""

import argparse
import os
import runpy
import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

from spkphon.errors import exit_code, fault
from spkphon.pipeline import logs
from spkphon.pipeline.command import add_run_options
from spkphon.pipeline.processes import end_with_parent
from spkphon.pipeline.run import ongoing


def _fields(pipe: BinaryIO) -> Iterator[str]:
    field = bytearray()
    while byte := pipe.read(1):
        if byte == b"\0":
            yield os.fsdecode(bytes(field))
            field.clear()
        else:
            field += byte


def _run_script(folder: str, script: str, *arguments: str) -> int:
    os.chdir(folder)
    if not os.path.isfile(script):  # noqa: PTH113
        raise fault(script, "there is no such script", "Correct the line in run.sh")
    sys.argv = [script, *arguments]
    try:
        runpy.run_path(os.path.abspath(script), run_name="__main__")  # noqa: PTH100
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    finally:
        sys.stdout.flush()
    return 0


def _serve() -> int:
    parser = argparse.ArgumentParser(prog="run.sh", usage="see ./run.sh --help", add_help=False)
    add_run_options(parser)
    options = parser.parse_args()
    with open(3, "rb") as requests, open(4, "wb", buffering=0) as replies, ongoing() as run:
        os.set_inheritable(3, False)
        os.set_inheritable(4, False)
        with logs.to_terminal():
            folders = run.session(run.config(options), options).folders
        replies.write(os.fsencode(f"{folders.experiment}\0{folders.results}\0"))
        fields, status = _fields(requests), 0
        for count in fields:
            command = [next(fields) for _ in range(int(count))]
            if not command:  # run.sh is done
                break
            status = _run_script(*command)
            replies.write(b"%d\0" % status)
    return status


if __name__ == "__main__":
    end_with_parent(os.getppid())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = exit_code(_serve)
    sys.stdout.flush()
    os._exit(status)  # everything is closed, and unloading the libraries would take a while
