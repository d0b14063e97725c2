"""Reading and writing files: audio, Kaldi's lists and archives, lexicons and stored models."""
