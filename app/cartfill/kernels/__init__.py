"""All that numba compiles, and nothing else, so that an edit elsewhere compiles nothing."""
