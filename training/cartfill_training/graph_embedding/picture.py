"""A 2-D map of vectors, as a picture."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from cartfill.errors import CartfillError
from cartfill_training.graph.matrices import unit_length

_MOST_POINTS = 5000
_MOST_COLOURS = 18
_MOST_NAMED = 100
_FORMATS = (".png", ".svg", ".pdf")


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise CartfillError(f"{path}: a map's name must end in one of {', '.join(_FORMATS)}")


def read_labels(path: Path, ids: Sequence[str]) -> list[str | None]:
    """The label of each id, from `node label` lines."""
    try:
        lines = [line.split(maxsplit=1) for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise CartfillError(f"{path} is not UTF-8 text") from None
    label_of = {line[0]: line[1].strip() for line in lines if len(line) == 2}
    return [label_of.get(node) for node in ids]


def draw_map(
    vectors: np.ndarray, names: Sequence[str], labels: Sequence[str | None], path: Path, seed: int
) -> None:
    """t-SNE of a sample of the vectors. The commonest labels get a colour each."""
    check_picture_path(path)
    placed = np.flatnonzero(vectors.any(axis=1))
    rows = np.random.default_rng(seed).permutation(placed)[:_MOST_POINTS]
    if len(rows) < 4 or vectors.shape[1] < 2:
        raise CartfillError("a map needs at least four vectors of two or more dimensions")
    projection = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=seed)
    points = projection.fit_transform(unit_length(vectors[rows]))
    shown = np.array([labels[row] or "" for row in rows])
    common = [label for label, _ in Counter(shown[shown != ""]).most_common(_MOST_COLOURS)]
    palette = [
        colormaps["tab20"](at) for at in [*range(0, 20, 2), *range(1, 20, 2)] if at // 2 != 7
    ]

    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    axes.set_axis_off()
    size = np.clip(20_000 / len(rows), 5, 40)
    xs, ys, is_grey = points[:, 0], points[:, 1], ~np.isin(shown, common)
    axes.scatter(xs[is_grey], ys[is_grey], s=size, color="0.7", linewidths=0)
    dots = [
        axes.scatter(xs[shown == label], ys[shown == label], s=size, color=colour, linewidths=0)
        for label, colour in zip(common, palette, strict=False)
    ]
    if len(rows) <= _MOST_NAMED:
        for row, point in zip(rows, points, strict=True):
            axes.annotate(
                names[row][:24], point, (4, 2), textcoords="offset points", size=6, parse_math=False
            )
    if dots:
        legend = figure.legend(
            dots, [label[:30] for label in common], loc="outside right center", frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.savefig(path, dpi=110)
