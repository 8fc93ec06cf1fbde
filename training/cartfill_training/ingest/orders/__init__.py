"""Reading order logs: what was sold, and what was left out and why."""
