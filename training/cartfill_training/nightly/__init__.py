"""The nightly job: read, check, train, publish and report."""
