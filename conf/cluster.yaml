# Read by --cmd slurm, --cmd sge and --cmd pbs. See docs/cluster.md.
cluster:
  jobs: 4
  cores: 2
  memory: 4GB
  walltime: "04:00:00"
  queue:        # the default queue or partition
  interface:    # loopback, which suits one node. For more, name their network, such as ib0 or eth0.
