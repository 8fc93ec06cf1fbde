"""`cartfill inspect`."""

from cartfill.cli.options import Config, Json, Orders
from cartfill.cli.printing import print_json, print_table
from cartfill.settings import load_settings

_TOTALS = ("orders", "lines", "items", "revenue", "currency", "first_day", "last_day")


def inspect(orders: Orders, config: Config = None, as_json: Json = False) -> None:
    """Show what is read from orders, what is dropped, and why."""
    settings = load_settings(config)
    from cartfill_training.ingest.orders.reading import inspect_orders

    found = inspect_orders(orders, settings)
    if as_json:
        return print_json(found)
    sources = [(source["name"], source["layout"]) for source in found["sources"]]
    print_table("Read", ["Source", "Layout"], sources)
    columns = dict.fromkeys(
        pair for source in found["sources"] for pair in source["columns"].items()
    )
    print_table("Columns", ["Field", "Heading"], columns)
    print_table(
        "Kept", ["", ""], [(name.replace("_", " "), found[name] or "unknown") for name in _TOTALS]
    )
    print_table("Dropped", ["Reason", "Lines"], found["dropped"].items())
    print_table("Statuses", ["Status", "Read as"], found["statuses"].items())
    suspects = [
        (
            item["item_id"],
            item["name"],
            item["lines"],
            "kept" if item["kept"] else "dropped",
            item["setting"],
        )
        for item in found["suspects"]
    ]
    return print_table(
        "May not be products", ["Item", "Name", "Lines", "Now", "To change"], suspects
    )
