"""One reader for each kind of corpus; nothing else knows a corpus."""
