"""Running torch in a process of its own, so that its callers can use FAISS and LightGBM."""
