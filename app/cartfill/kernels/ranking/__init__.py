"""From features to a chance: the baseline score, and the trees that correct it."""
