"""The tables that retrieval and the features read: counts, TF-IDF, EASE and the ANN index."""
