"""From any kind of corpus to checked data directories. Nothing else knows a corpus."""
