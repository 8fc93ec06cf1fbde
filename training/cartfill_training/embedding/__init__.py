"""SDNE for any weighted graph: reading edges, the `Embedding` class, and its picture."""
