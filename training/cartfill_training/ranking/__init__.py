"""The arrays that scoring reads, and the ranker over them."""
