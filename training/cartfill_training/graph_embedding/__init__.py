"""`cartfill embed`: vectors for any weighted graph, polishing them, and pictures."""
