"""`cartfill recommend`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cartfill.cli.options import Config, Json, MaxBundleSize, MaxQuantity, StoreFolder, given
from cartfill.cli.printing import print_json, print_table, printable
from cartfill.settings import load_settings

if TYPE_CHECKING:
    from cartfill.recommend.schemas import Reply, SuggestedItem

_PICKS = 5


def recommend(
    items: Annotated[list[str] | None, Argument(help="The ids of the cart's items.")] = None,
    gap: Annotated[str | None, Option(help="The amount still to spend.")] = None,
    threshold: Annotated[str | None, Option(help="The amount to reach.")] = None,
    promotion: Annotated[str | None, Option(help="A promotion in the settings.")] = None,
    max_overshoot: Annotated[str | None, Option(help="How far past the gap to go.")] = None,
    top_n: Annotated[int, Option(help="The most items to list.")] = 10,
    max_quantity: MaxQuantity = None,
    max_bundle_size: MaxBundleSize = None,
    customer: Annotated[str | None, Option(help="The shopper's id.")] = None,
    explain: Annotated[bool, Option("--explain", help="Say why each is suggested.")] = False,
    why_not: Annotated[list[str] | None, Option(help="Also explain this item.")] = None,
    store: StoreFolder = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Suggest items and bundles for a cart."""
    settings = load_settings(config, store=store)
    from cartfill.recommend.live import LiveSnapshot
    from cartfill.recommend.recommender import request_of
    from cartfill.recommend.reply.explain import explain as explained
    from cartfill.store.models import Store

    fields = given(gap=gap, threshold=threshold, promotion=promotion, max_overshoot=max_overshoot)
    fields |= given(top_n=top_n, max_quantity=max_quantity, max_bundle_size=max_bundle_size)
    fields |= given(customer_id=customer, top_picks=min(max(top_n, 0), _PICKS))
    request, explain = request_of(items or [], fields), explain or bool(why_not)
    found = explained(LiveSnapshot(Store.of(settings), settings).snapshot, request, why_not or ())
    if as_json:
        return print_json(found if explain else found["reply"])
    _print_reply(found["reply"])
    reasons = [*found["suggested"], *found["asked"]] if explain else []
    return print_table(
        "Why", ["Item", "Name", ""], [(it["item_id"], it["name"], it["message"]) for it in reasons]
    )


def _print_reply(reply: "Reply") -> None:
    def label(item: "SuggestedItem") -> str:
        return f"{item.get('quantity', 1)} × {item['name'] or item['item_id']}"

    def why(item: "SuggestedItem") -> str:
        return ": ".join(filter(None, [item["evidence"], item["because_name"] or item["because"]]))

    lists: Any = reply
    picked = [(lists[pick["list"]][pick["index"]], pick["chance"]) for pick in reply["picks"]]
    picks = [
        (
            " + ".join(map(label, it.get("items", [it]))),
            it.get("total") or it["price"],
            f"{chance:.1%}",
        )
        for it, chance in picked
    ]
    print_table("Picks", ["Items", "Total", "Chance"], picks)
    title = f"Closes the gap of {reply['gap']}" if reply["max_overshoot"] else "Companions"
    for heading, items in ((title, reply["items"]), ("Narrows the gap", reply["partial"])):
        rows = [(item["item_id"], item["name"], item["price"], why(item)) for item in items]
        print_table(heading, ["Item", "Name", "Price", "Why"], rows)
    bundles = [
        (" + ".join(map(label, bundle["items"])), bundle["total"]) for bundle in reply["bundles"]
    ]
    print_table("Bundles", ["Items", "Total"], bundles)
    print_table(
        "Top-ups", ["More of", "Total"], [(label(item), item["total"]) for item in reply["top_ups"]]
    )
    for item_id in reply["unknown_items"]:
        print(f"Unknown item: {printable(item_id)}", file=sys.stderr)
    for note in reply["notes"]:
        print(note["message"], file=sys.stderr)
