"""Writing the reply, and explaining it."""
