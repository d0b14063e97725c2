"""What runs the stages: plan, store, workers and the experiment folder."""
