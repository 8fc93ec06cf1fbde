"""What a snapshot makes of the catalog: its rows, their prices, and what may be suggested."""
