"""Learning the trees that correct the baseline score."""
