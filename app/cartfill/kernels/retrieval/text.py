"""Items that share a word with the cart's items, by the inverted index, or whose ids are near."""

import numpy as np

from cartfill.kernels.compiling import inner_no_refcounts
from cartfill.kernels.retrieval.scratch import Scratch, nominate, summed
from cartfill.model.arrays import ID_RANK, Tables
from cartfill.model.constants import Constants

_ITEMS_PER_WORD = 12
_ID_REACH = 6


@inner_no_refcounts
def retrieve(tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray) -> None:
    sums = scratch.sums
    starts, items = tables.namesake_starts, tables.namesake_items
    for source in cart:
        for entry in range(tables.word_starts[source], tables.word_starts[source + 1]):
            word, weight = tables.word_ids[entry], tables.word_weights[entry]
            for at in range(starts[word], min(starts[word] + _ITEMS_PER_WORD, starts[word + 1])):
                slot = nominate(scratch, items[at], 0.0)
                sums[slot, summed("text_match")] += weight * weight
        rank = int(tables.item_facts[source, ID_RANK])
        for item in tables.items_by_id[max(rank - _ID_REACH, 0) : rank + _ID_REACH + 1]:
            slot = nominate(scratch, item, 0.0)
            sums[slot, summed("text_match")] += 0.5
