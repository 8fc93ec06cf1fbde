"""Candidate retrieval. A source nominates items for a cart, and leaves sums for the features.

`merging` then fills each price window's quota from the nominees, the ANN search and best sellers.
"""

from cartfill.kernels.compiling import in_turn
from cartfill.kernels.retrieval import basket_knn, co_occurrence, prior, text, walks

SOURCES = (
    co_occurrence.retrieve,
    walks.retrieve,
    text.retrieve,
    basket_knn.retrieve,
    prior.retrieve,
)
retrieve = in_turn(SOURCES)
