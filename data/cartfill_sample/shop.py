"""Writing the sample shop's files."""

import csv
import random
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_FIRST_DAY = datetime(2026, 1, 5)
_DAYS = 240
_COMPANION_CHANCE = 0.55
_STRAY_CHANCE = 0.15
_OPTIONS = ("Size", "Pack")
_CLOTHES_CHANCE, _PACK_CHANCE = 0.08, 0.25


class _Product(NamedTuple):
    category: str
    picture: str
    price: str
    names: dict[str, str]
    """Each variant's id and name."""
    follows: bool
    option: str | None = None
    """The name of what its variants differ in, where that is a size or a pack."""

    def price_of(self, item_id: str) -> str:
        prices = self.price.split(", ")
        return prices[list(self.names).index(item_id) % len(prices)]


def write_shop(folder: str | Path, orders: int = 6000, seed: int = 0) -> tuple[Path, Path]:
    """Write orders.csv and catalog.csv into `folder`, and return their paths."""
    products, paths = list(_products()), (Path(folder, "orders.csv"), Path(folder, "catalog.csv"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    _write(
        paths[0], "order_id item_id quantity unit_price ordered_at", _lines(products, orders, seed)
    )
    rows = (
        (
            item_id,
            name,
            product.category,
            product.price_of(item_id),
            f"P{number}",
            f"/demo/pictures/{ord(product.picture[0])}.svg",
            *(name.partition(" – ")[2] * (product.option == it) for it in _OPTIONS),
        )
        for number, product in enumerate(products)
        for item_id, name in product.names.items()
    )
    _write(paths[1], "item_id name category price group_id image_url option:Size option:Pack", rows)
    return paths


def item_ids() -> list[str]:
    return [item_id for product in _products() for item_id in product.names]


def _products() -> Iterator[_Product]:
    category = ""
    for line in Path(__file__).with_name("products.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            category = line.strip("[]")
        elif not line.startswith("#"):
            picture, title, price = line.removeprefix("+ ").split(" | ")
            name, _, variants = title.partition(": ")
            option, _, variants = variants.rpartition(" = ")
            names = (
                [f"{name} – {variant}" for variant in variants.split(", ")] if variants else [name]
            )
            by_id = {re.sub(r"\W+", "-", name.lower()): name for name in names}
            yield _Product(category, picture, price, by_id, line.startswith("+"), option or None)


def _lines(products: list[_Product], orders: int, seed: int) -> Iterator[tuple[object, ...]]:
    draw = random.Random(seed)
    shelves: dict[str, list[int]] = {}
    for number, product in enumerate(products):
        if not product.option:
            shelves.setdefault(product.category, []).append(number)
    # Falling weights give each shelf, and each product's variants, a long tail.
    falling = [1 / rank for rank in range(1, 40)]
    for order in range(orders):
        home, *others = draw.sample(list(shelves.values()), 3)
        chosen = []
        for _ in range(1 + int(draw.expovariate(0.45))):
            shelf = draw.choice(others) if draw.random() < _STRAY_CHANCE else home
            chosen.append(number := draw.choices(shelf, falling[: len(shelf)])[0])
            while (
                number + 1 in shelf
                and products[number + 1].follows
                and draw.random() < _COMPANION_CHANCE
            ):
                chosen.append(number := number + 1)
        placed = _FIRST_DAY + timedelta(seconds=_DAYS * 86_400 * order // orders)
        for product in (products[number] for number in dict.fromkeys(chosen)):
            item_id = draw.choices(list(product.names), falling[: len(product.names)])[0]
            quantity = draw.choice((1, 1, 1, 2, 2, 3)) if float(product.price) < 12 else 1
            yield 1001 + order, item_id, quantity, product.price, placed
        for product, item_id in _with_options(products, products[home[0]].category, order):
            yield 1001 + order, item_id, 1, product.price_of(item_id), placed


def _with_options(
    products: list[_Product], category: str, order: int
) -> Iterator[tuple[_Product, str]]:
    """An order's clothes, all in its shopper's size, and its packs."""
    draw = random.Random(order)
    size, wants_clothes = draw.choice((0, 1, 1, 2, 2, 3)), draw.random() < _CLOTHES_CHANCE
    for product in products:
        if product.option == "Size" and wants_clothes and draw.random() < 0.5:
            yield product, list(product.names)[size]
        elif (
            product.option == "Pack"
            and product.category == category
            and draw.random() < _PACK_CHANCE
        ):
            yield product, draw.choices(list(product.names), (3, 1))[0]


def _write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split())
        writer.writerows(rows)
