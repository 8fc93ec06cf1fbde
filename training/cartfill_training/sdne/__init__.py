"""SDNE (Wang, Cui and Zhu, KDD 2016) and the two-tower cart encoder on top of it.

`item_vectors` embeds a shop's items, and `embedding` any graph. They run torch in a process of its
own, through `process`, so that their callers can use FAISS and LightGBM.
"""
