"""Reading catalog files."""
