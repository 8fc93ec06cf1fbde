"""Products and their variants: finding them, pooling their sales, and learning sizes."""
