import json

import numpy as np
import pytest

from cartfill import CartfillError
from cartfill.domain.money import Currency
from cartfill_training.evaluation.methods import Answer, Question
from cartfill_training.evaluation.metrics import leads, measure
from cartfill_training.evaluation.report import write_report
from cartfill_training.evaluation.trial import evaluate
from helpers import COUNTING_ONLY_ENV, interactions_of, quick, run


def test_the_metrics_on_a_worked_example():
    question = Question(0, np.array([0]), np.array([1, 2]), 5, 9)
    found = measure([question], [Answer([3, 1], [4], [2, 3])], np.ones(5, bool))
    expected = {"ndcg": 0.3869, "hit": 1, "fill": 0, "bundle": 0.5, "coverage": 0.4}
    assert {name: estimate.value for name, estimate in found.items()} == expected


def test_a_lead_is_measured_cart_by_cart():
    questions = [Question(order, np.array([0]), np.array([1]), 0, 0) for order in range(40)]
    hit, miss = Answer([1], [], []), Answer([2], [], [])
    assert leads(questions, [hit, miss] * 20, [hit, miss] * 20)["ndcg"] == (0, 0, 0)
    lead = leads(questions, [hit, miss] * 20, [hit, hit] * 20)["ndcg"]
    assert lead.low < lead.value == -0.5 < lead.high < 0


def test_the_command_compares_methods_and_writes_a_report(tmp_path, shop_files):
    options = ["--catalog", shop_files[1], "--threshold", 50, "--html", tmp_path / "report.html"]
    result = json.loads(
        run("evaluate", shop_files[0], *options, "--json", env=COUNTING_ONLY_ENV).stdout
    )
    ours, sellers = (result["scores"]["all"][name]["ndcg"] for name in ("cartfill", "bestsellers"))
    assert sellers["high"] < ours["low"] < ours["value"] < ours["high"]
    assert (result["trained_on"]["orders"], len(result["examples"])) == (3600, 5)
    assert result["closing"]["closed"]["value"] > 0.95
    page = (tmp_path / "report.html").read_text()
    assert "<svg" in page
    assert "http" not in page


def test_with_no_dates_or_prices_it_says_what_it_did_and_names_stay_text(tmp_path):
    result = evaluate(
        interactions_of([["<b>", "c"], ["d", "e"]] * 150), [], Currency.of(None), quick()
    )
    for words in ("no dates", "no prices", "orders: best sellers"):
        assert words in " ".join(result["notes"])
    assert "not measurably better" in result["verdict"]
    write_report(result, tmp_path / "report.html")
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()


def test_too_few_orders_are_refused_with_the_reason():
    with pytest.raises(CartfillError, match="too few orders"):
        evaluate(interactions_of(["ab"] * 50), [], Currency.of(None), quick())
