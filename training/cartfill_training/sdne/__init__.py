"""SDNE (Wang, Cui and Zhu, KDD 2016) and the supervised cart step.

Only this package uses torch. `process`, `encoder` and `readout` are free of it, so that
callers can share a process with FAISS and LightGBM.
"""
