# Read by --cmd slurm, --cmd sge and --cmd pbs. See docs/cluster.md.
cluster:
  jobs: 4
  cores: 2
  memory: 4GB
  walltime: "04:00:00"
  queue:        # the default queue or partition
  interface:    # workers find a network that reaches this host. To choose it, give its name here, such as ib0.
