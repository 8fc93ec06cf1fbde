"""Files and queries as tables of text, and the numbers and dates in their cells."""
