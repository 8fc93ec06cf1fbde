"""SDNE (Wang, Cui and Zhu, KDD 2016): the autoencoder, its losses and its pretraining."""
