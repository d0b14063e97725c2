"""Audio, transcripts, trial lists and their validation."""
