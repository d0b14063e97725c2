"""The `cluster` settings."""

from pydantic import Field

from spkphon.settings import Settings


class ClusterSettings(Settings):
    """For `--cmd slurm`, `sge` or `pbs`, or a scheduler's address."""

    jobs: int = Field(4, ge=1)
    """Queue jobs to keep running."""
    cores: int = Field(2, ge=1)
    """Cores of each."""
    memory: str = "4GB"
    """Memory of each."""
    walltime: str = "04:00:00"
    """Time limit of each. A job that reaches it is replaced."""
    queue: str | None = None
    """The queue or partition."""
    directives: list[str] = []
    """Further lines for the job script's header, such as `--account=speech`."""
    sge_parallel_environment: str = "smp"
    """The one in which SGE gives a job several cores of one node; `qconf -spl` lists them."""
    sge_memory_resource: str = "mem_free"
    """The resource by which SGE grants memory to each core; `qconf -sc` lists them."""
    interface: str | None = None
    """The only network interface of the submit host to listen on. By default workers try all of them."""
    port: int = Field(0, ge=0, le=65535)
    """The port to listen on there; 0 takes a free one."""
    wait_seconds: int = Field(3600, ge=1)
    """How long to wait while there is no worker."""
