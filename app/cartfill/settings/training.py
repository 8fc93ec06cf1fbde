"""Settings of the stages that fit a model."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from cartfill.domain.section import Section

Share = Annotated[float, Field(ge=0, lt=1)]


class GraphSettings(Section):
    weight: Literal["count", "recency", "amount"] = "recency"
    """What an order adds to its edges."""
    half_life_days: PositiveFloat = 90
    """The age at which an order counts half, under `recency`."""
    neighbours: Annotated[int, Field(ge=1, le=2000)] = 200
    """The strongest edges kept for each item."""
    largest_group: Annotated[int, Field(ge=4)] = 100
    """A larger order is dealt into groups of at most this many items before pairing."""


class WalkSettings(Section):
    kind: Literal["weighted", "uniform", "none"] = "weighted"
    """How the next node is drawn. With `none`, the edges themselves are the pairs."""
    length: Annotated[int, Field(ge=2, le=1000)] = 10
    """Nodes in a walk."""
    window: PositiveInt = 3
    """Nodes at most this many steps apart become a pair."""
    per_node: PositiveInt | None = None
    """Walks from each node. Unset: 100, fewer on graphs past 40,000 nodes."""
    pairs_per_node: PositiveInt = 32
    """The most frequent partners kept for each node."""


_PAPER = {
    "layers": [500, 100],
    "activation": "sigmoid",
    "alpha": 0.2,
    "beta": 10.0,
    "negatives": 0,
    "first_order": "edges",
    "own_id": False,
    "readout": "encoder",
    "input_dropout": 0.0,
    "pretrain_epochs": 20,
    "batch_size": 64,
    "learning_rate": 0.003,
}


class SdneSettings(Section):
    enabled: bool = True
    """Off, a shop's model has no embedding, cart encoder or FAISS candidates."""
    preset: Literal["sparse", "paper"] = "sparse"
    """`paper` changes the defaults below to the method as published."""
    layers: Annotated[list[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1)] = Field(
        default=[128, 64]
    )
    """The encoder's widths. The last is the embedding's dimension."""
    activation: Literal["tanh", "sigmoid"] = "tanh"
    """`tanh` has a linear output layer; `sigmoid` is used in every layer."""
    alpha: NonNegativeFloat = 0.2
    """Weight of the first-order loss."""
    beta: Annotated[float, Field(ge=1)] = 10.0
    """How much more an error on an edge counts than one on a zero."""
    nu: NonNegativeFloat = 1e-4
    """Weight of the L2 term."""
    negatives: NonNegativeInt = 512
    """Columns sampled for the zeros of each batch. 0 takes them all: the exact, dense loss."""
    rows: Literal["edges", "walks"] = "edges"
    """What the autoencoder reads and rebuilds: a node's edges, or its walk pairs."""
    first_order: Literal["walks", "edges"] = "walks"
    """The pairs that the first-order loss pulls together."""
    own_id: bool = True
    """Add a node's own id to its row. It is hidden from the input half of the time."""
    input_dropout: Share = 0.0
    """The share of a row's edges hidden from the encoder in training."""
    epochs: PositiveInt | None = None
    """Passes over the nodes. Unset: from 100 (10 for a shop) on small graphs down to 3 (2) on large ones."""
    pretrain_epochs: NonNegativeInt = 0
    """Passes for each restricted Boltzmann machine. 0 starts from random weights."""
    batch_size: PositiveInt = 256
    """Nodes in a step."""
    learning_rate: PositiveFloat = 0.01
    """The first step size. It falls to zero over the run."""
    readout: Literal["decoder", "encoder"] = "decoder"
    """What `embed` writes: vectors whose products are the rebuilt edges, or cosines of codes."""
    polish_epochs: NonNegativeInt = 0
    """Passes in which `embed` then fits the vectors' inner products to the first-order pairs."""
    polish_rate: PositiveFloat = 0.03
    """Their first step size."""
    smoothing: Share = 0.0
    """The share of a vector that `embed` takes from the node's neighbours."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` uses a CUDA GPU where torch finds one."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        is_paper = isinstance(values, dict) and values.get("preset") == "paper"
        return _PAPER | values if is_paper else values


class CartStepSettings(Section):
    epochs: NonNegativeInt | None = None
    """Passes over the orders. Unset: chosen from their number. 0 leaves SDNE's vectors alone."""
    reads_sdne: bool = True
    """Off, SDNE's vectors are taken as zeros. It is there to measure what they add."""
    learning_rate: PositiveFloat = 0.02
    """The first step size. It falls to zero over the run."""


class RankerSettings(Section):
    enabled: bool = True
    """Off, the baseline score serves alone."""
    label_share: Annotated[float, Field(gt=0, le=0.5)] = 0.12
    """The newest share of the orders, which gives the labels."""
    fewest_orders: PositiveInt = 30
    """With fewer label orders of two or more items, the baseline score serves alone."""
    carts: PositiveInt = 60_000
    """The most carts drawn from the label orders. A small catalog takes fewer."""
    trees: PositiveInt = 200
    """The most trees. Fewer are kept when validation stops improving."""


class SparkSettings(Section):
    master: str = "local[*]"
    """The cluster's address."""
    work_dir: str | None = None
    """A folder or URL that this machine and the executors share. Unset: a temporary folder."""
    options: dict[str, str] = Field(default_factory=dict)
    """Spark properties, passed on as they are."""
