"""From scored candidates to suggestions, and from those to picks."""
