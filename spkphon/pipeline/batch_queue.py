"""Slurm, SGE and PBS: a job's script, and the commands that submit, list and cancel jobs."""

import getpass
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from shutil import which

import dask.config
from dask.utils import parse_bytes
from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob

from spkphon.config.queues import ClusterSettings
from spkphon.errors import SpkphonError, fault
from spkphon.pipeline.workers import ONE_THREAD

QUEUES = {"slurm": SLURMJob, "sge": SGEJob, "pbs": PBSJob}
LAST_LINE = "The job has ended."
_LEAST_MEMORY = 100e6
_COMMAND_SECONDS = 120
# SGE and PBS do not hand the environment on.
_HANDED_ON = ["PATH", "PYTHONPATH", "PYTHONUTF8", "LD_LIBRARY_PATH", "SPKPHON_RECIPE"]
# A line of a listing, unless its job is in SGE's error state or Torque's completed one.
_LIVE_JOB = re.compile(r"^ *(\d+)(?!.* (?:E[a-z]*qw |C +\S+ *$))", re.MULTILINE)


def _memory_bytes(settings: ClusterSettings) -> int:
    with suppress(ValueError):
        if (size := parse_bytes(settings.memory)) >= _LEAST_MEMORY:
            return size
    raise fault("cluster.memory", f"{settings.memory!r} is not a size of 100MB or more", "Write it like 4GB")


def _sge_directives(settings: ClusterSettings) -> list[str]:
    """Cores and memory, unless the user's own directives ask for them."""
    own = " ".join(settings.directives)
    directives = ["-S /bin/sh"]
    if settings.cores > 1 and "-pe" not in own.split():
        directives.append(f"-pe {settings.sge_parallel_environment} {settings.cores}")
    if f"{settings.sge_memory_resource}=" not in own:
        per_core = math.ceil(_memory_bytes(settings) / settings.cores / 2**20)
        directives.append(f"-l {settings.sge_memory_resource}={per_core}M")
    return directives


class BatchQueue:
    def __init__(self, kind: str, settings: ClusterSettings) -> None:
        self.kind = kind
        # Each queue quotes paths in its own way, so none goes in the header: the script opens its own log.
        directives = ["-o /dev/null", *{"slurm": [], "sge": _sge_directives(settings), "pbs": ["-j oe"]}[kind]]
        with dask.config.set({f"jobqueue.{kind}.log-directory": None}):
            self._template = QUEUES[kind](
                job_name="spkphon",
                cores=settings.cores,
                processes=1,
                memory=_memory_bytes(settings),
                walltime=settings.walltime,
                queue=settings.queue,
                job_extra_directives=directives + settings.directives,
            )

    def require_submit_host(self) -> None:
        if not which(command := self._template.submit_command):
            raise fault(f"--cmd {self.kind}", f"{command} is not on the PATH", "Run this on a submit host")

    def script(self, worker_arguments: list[str], log: Path) -> str:
        environment = {name: os.environ[name] for name in _HANDED_ON if name in os.environ}
        environment |= ONE_THREAD
        lines = [
            "#!/bin/sh",
            self._template.job_header,
            f"exec >>{shlex.quote(str(log))} 2>&1",
            shlex.join(["export", *(f"{name}={value}" for name, value in environment.items())]),
            f"cd {shlex.quote(str(Path.cwd()))}",
            shlex.join([sys.executable, "-P", "-m", "spkphon.pipeline.queue_worker", *worker_arguments]),
            f"echo {LAST_LINE}",
        ]
        return "\n".join(lines) + "\n"

    def submit(self, script: str) -> str:
        """Returns the job's id."""
        with tempfile.NamedTemporaryFile(suffix=".sh") as file:
            file.write(os.fsencode(script))
            file.flush()
            answer = self._call(self._template.submit_command, file.name)
        if not (found := re.search(self._template.job_id_regexp, answer)):
            raise fault(f"--cmd {self.kind}", f"the queue's answer has no job id: {answer!r}", "Check the queue")
        return found["job_id"]

    def live_jobs(self) -> set[str] | None:
        """The ids of this user's waiting and running jobs, or None if the queue does not say."""
        listing = ["squeue", "--all", "--noheader", "--format=%i"] if self.kind == "slurm" else ["qstat"]
        try:
            return set(_LIVE_JOB.findall(self._call(*listing, "-u", getpass.getuser())))
        except SpkphonError:
            return None

    def cancel(self, ids: list[str]) -> None:
        with suppress(SpkphonError):  # some have ended already
            if ids:
                self._call(self._template.cancel_command, *ids)

    def _call(self, *command: str) -> str:
        # SQUEUE_PARTITION and its like would hide jobs.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        try:
            done = subprocess.run(
                command, capture_output=True, errors="replace", env=environment, timeout=_COMMAND_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise fault(f"--cmd {self.kind}", str(error), "Check that the queue is up") from None
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).split()).rstrip(".")
            raise fault(f"--cmd {self.kind}", f"{command[0]} failed: {said}", "Check conf/cluster.yaml")
        return done.stdout
