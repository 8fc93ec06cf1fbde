"""The weights that the prior's guesses start with.

tools/fit_prior.py fits those in weights.json on UCI Online Retail (Chen, Sain and Guo, 2012;
CC BY 4.0), starting from the values here. The others are assumed: that shop has no links,
categories or stated sales, and with no orders a cheap item is taken as the likeliest addition.
"""

import json
from pathlib import Path
from typing import NamedTuple

FITTED = Path(__file__).with_name("weights.json")


class Weights(NamedTuple):
    cheapness: float = 0.4
    evenness: float = 0.03
    sales: float = 0.5
    namesakes_sales: float = 0.1
    stated_sales: float = 1.0

    untied: float = 0.6
    namesakes: float = 0.1
    namesakes_in_category: float = 0.001
    pairs: float = 0.1
    links: float = 0.4
    neighbouring_ids: float = 0.1

    @property
    def of_bases(self) -> tuple[float, ...]:
        """The guesses that hold for any cart. Only their proportions count."""
        return self.cheapness, self.evenness, self.sales, self.namesakes_sales, self.stated_sales

    @property
    def of_ties(self) -> tuple[float, ...]:
        """The guesses that follow from an item in the cart, likewise."""
        named = self.namesakes, self.namesakes_in_category
        return self.untied, *named, self.pairs, self.links, self.neighbouring_ids


def shipped_weights() -> Weights:
    return Weights(**json.loads(FITTED.read_text(encoding="utf-8")))
