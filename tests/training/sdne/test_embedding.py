import re
from itertools import combinations

import numpy as np
import pytest

from cartfill import CartfillError
from cartfill.settings import Settings
from cartfill_training import Embedding
from cartfill_training.graph.edges import read_edges
from helpers import run

CLIQUES = [(f"{group}{a}", f"{group}{b}") for group in "wxyz" for a, b in combinations(range(6), 2)]
SMALL = {"layers": [16, 8], "epochs": 200}
BARELY = {"layers": [32, 16], "epochs": 1, "readout": "encoder"}


@pytest.mark.parametrize(
    "sdne",
    [SMALL, SMALL | {"preset": "paper", "learning_rate": 0.05}, BARELY | {"polish_epochs": 100}],
    ids=["sparse", "paper", "polished"],
)
def test_neighbours_and_new_nodes_land_together_after_saving(tmp_path, sdne):
    Embedding.fit([*CLIQUES, ("alone", "alone")], Settings(sdne=sdne)).save(tmp_path / "saved.npz")
    embedding = Embedding.load(tmp_path / "saved.npz")
    groups, vectors = np.array([name[0] for name in embedding.ids]), embedding.vectors
    assert not vectors[-1].any()
    for group, vector in zip(groups[:-1], vectors, strict=False):
        assert set(groups[np.argsort(-vectors @ vector)[:6]]) == {group}
    new, stranger = embedding.embed_new([{"x0": 1, "x1": 2, "x2": 1}, {"unknown": 1}])
    assert groups[(vectors @ new).argmax()] == "x"
    assert not stranger.any()


def test_pretraining_a_sparse_graph_leaves_its_groups_apart():
    edges = [
        (f"{group} {a}", f"{group} {b}") for group in range(200) for a, b in combinations("abc", 2)
    ]
    embedding = Embedding.fit(edges, Settings(sdne={"pretrain_epochs": 30, "epochs": 30}))
    groups = np.array([name.split()[0] for name in embedding.ids])
    products = embedding.vectors @ embedding.vectors.T
    np.fill_diagonal(products, -np.inf)
    assert (groups[products.argmax(axis=1)] == groups).mean() > 0.95


def test_the_command_is_repeatable_and_draws_a_map(tmp_path):
    (tmp_path / "edges").write_text("\n".join(map(" ".join, CLIQUES)))
    (tmp_path / "labels").write_text("w0 $\\bad{$\nx0 other\n")
    result = run(
        "embed", "edges", "--out", "out.npz", "--map", "map.png", "--labels", "labels", cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npz")["vectors"], Embedding.fit(CLIQUES).vectors
    )


def test_comments_repeats_and_self_loops(tmp_path):
    (tmp_path / "edges").write_text(
        "\ufeff# a note\r\n01 1 2\r\n\r\n1\t01 # again\r\n1 c\r\nd d\r\n", encoding="utf-8"
    )
    ids, graph = read_edges(tmp_path / "edges")
    assert ids == ["01", "1", "c", "d"]
    assert (graph[1].toarray() / graph[1, 2]).tolist() == [3, 0, 1, 0]


@pytest.mark.parametrize("line", ["a", "a b 1 2", "a b -1", "a b nan", "a b inf", "a b heavy"])
def test_a_malformed_line_is_reported_with_its_number(tmp_path, line):
    (tmp_path / "edges").write_text(f"a b\n\n{line}\n")
    with pytest.raises(CartfillError, match="line 3"):
        read_edges(tmp_path / "edges")


def test_a_diverging_loss_stops_with_a_message():
    with pytest.raises(CartfillError, match=re.escape("lower sdne.learning_rate")):
        Embedding.fit(CLIQUES, Settings(sdne={"learning_rate": 1e30}))
