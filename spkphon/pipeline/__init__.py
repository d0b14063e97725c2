"""What runs a step: by hand on given paths, or for every output that an experiment needs, through the store."""
