"""Candidate retrieval. A source nominates items for a cart, and leaves sums for the features.

`merging` then fills each price window's quota from the nominees, the ANN search and best sellers.
"""

from cartfill.compiled import in_turn, names_in
from cartfill.recommend.retrieval import basket_knn, co_occurrence, text, walks

SOURCES = (co_occurrence.retrieve, walks.retrieve, text.retrieve, basket_knn.retrieve)
SUMS = tuple(dict.fromkeys(("share", *names_in(SOURCES, "summed"))))
retrieve = in_turn(SOURCES)
