"""Finding and scoring the candidates for a cart."""
