"""The model format: its arrays and their defaults, its constants, and its folder."""
