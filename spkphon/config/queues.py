"""The `cluster` settings."""

from pydantic import Field

from spkphon.settings import Settings


class ClusterSettings(Settings):
    """For `--cmd slurm`, `sge` or `pbs`, or a scheduler's address."""

    jobs: int = Field(4, ge=1)
    """Queue jobs to submit."""
    cores: int = Field(2, ge=1)
    """Cores of each."""
    memory: str = "4GB"
    """Memory of each."""
    walltime: str = "04:00:00"
    """Time limit of each."""
    queue: str | None = None
    """The queue or partition."""
    directives: list[str] = []
    """Further lines for the job script's header, such as `--account=speech`."""
    interface: str | None = None
    """A network interface that the nodes share; naming one turns on TLS. Otherwise all stays on loopback."""
    wait_seconds: int = Field(3600, ge=1)
    """How long to wait while there is no worker."""
