"""From frames to speaker vectors."""
