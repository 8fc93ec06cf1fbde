"""What writes to a store: training, updates, imports, and the nightly job with its gate."""
