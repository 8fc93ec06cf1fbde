"""From scored candidates to what is suggested: lists, bundles and their reasons."""
