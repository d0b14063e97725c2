"""From vectors or frames to scores."""
