"""Reading a variant's options: which are sizes, on which scale, and which are amounts in a pack."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from cartfill.domain.catalog import Item

# In English, German, French, Spanish, Italian, Dutch, Portuguese, Japanese and Chinese.
_SIZE = re.compile(
    r"size|waist|chest|gr(ö|oe?)(ss|ß)e|weite|taille|pointure"
    r"|talla|taglia|misura|maat|tamanho|サイズ|尺码|尺寸|鞋码"
)
_LENGTH = re.compile(r"inseam|\bleg\b|beinlänge|entrejambe|股下")
# A shoe's 38 says nothing of a waist's.
_WORN = {
    "foot": re.compile(
        r"\b(shoes?|boots?|sneakers?|sandals?|slippers?|loafers?|footwear|socks?|chaussures?|zapat\w+|scarpe|sapatos?)\b"
        r"|schuh|stiefel|schoen|靴|鞋"
    ),
    "head": re.compile(
        r"\b(hats?|caps?|helmets?|helme?|mützen?|chapeaux?|casques?|cascos?|gorras?)\b|帽"
    ),
    "hand": re.compile(
        r"\b(rings?|ringe|bagues?|anillos?|anell[oi]|gloves?|gants|guantes)\b|指輪|戒指"
    ),
}
_LETTERS = re.compile(r"(x*)(s|l)|(\d)x(s|l)?|m")
_SPELT = {"extra": "x", "small": "s", "medium": "m", "med": "m", "large": "l"}
_TWO_NUMBERS = re.compile(r"w?(\d\d)w?[x/]?l?(\d\d)l?")
_NUMBER = re.compile(r"(?:w|eu|us|uk)?(\d{1,3}(?:[.,]5)?)w?")
_UNITS = {
    **{
        "mg": ("g", 0.001),
        "g": ("g", 1),
        "gr": ("g", 1),
        "kg": ("g", 1000),
        "oz": ("g", 28.35),
        "lb": ("g", 453.6),
    },
    **{
        "ml": ("ml", 1),
        "cl": ("ml", 10),
        "l": ("ml", 1000),
        "floz": ("ml", 29.57),
        "gal": ("ml", 3785),
    },
    **dict.fromkeys(
        """pack pk pc piece count ct capsule tablet bag pod pair stück stk erpack pièce unidade
        pezzi stuk 個 个 包""".split(),
        ("pieces", 1),
    ),
}
_ALIASES = {"gram": "g", "kilo": "kg", "ounce": "oz", "pound": "lb", "litre": "l", "liter": "l"}
_AMOUNT = re.compile(
    r"(?:(\d+)[x×])?(\d+(?:[.,]\d+)?)([^\W\d]+?)s?(?:bag|tin|bottle|jar|box|pack)?"
)
_PACK_OF = re.compile(r"(?:pack|set|box|case|lot)(?:of|de|da|van)(\d+)")


class Size(NamedTuple):
    scale: str
    value: str


class SizeCounts(BaseModel):
    """What the orders tell of sizes."""

    fits: dict[str, bool] = Field(default_factory=dict)
    """For each scale, whether a shopper keeps to one value of it."""
    sizes: list[Size] = Field(default_factory=list)
    sold: list[float] = Field(default_factory=list)
    together: list[tuple[int, int, float]] = Field(default_factory=list)
    """Two places in `sizes`, and how often one shopper bought both, in two products."""
    another_taste: float = 0
    another_size: float = 0
    """The chance that a cart gains another variant of a product: in its own size, and in another."""

    def fitting(self, item: Item) -> list[Size]:
        return [it for it in sizes_of(item) if self.fits.get(it.scale, is_named_a_size(it.scale))]


def is_named_a_size(scale: str) -> bool:
    return scale.startswith(("size/", "length/"))


def sizes_of(item: Item) -> Iterator[Size]:
    """Each option as a value on a scale, but for amounts in a pack."""
    worn = _worn_on(f"{item.category or ''} {item.name or ''}".casefold()) if item.options else ""
    for name, value in item.options.items():
        yield from _read(name, value, worn)


def looks_like_a_size(value: str) -> bool:
    return any(not size.scale.endswith("/word") for size in _read("size", value, ""))


@lru_cache(maxsize=4096)
def pack_amount(value: str) -> tuple[str, float] | None:
    """The unit and the amount of a value such as `250 g` or `Pack of 6`."""
    text = _squeezed(value)
    if found := _PACK_OF.fullmatch("packof1" if text == "single" else text):
        return "pieces", int(found[1])
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    unit, factor = _UNITS.get(_ALIASES.get(found[3], found[3]), ("", 0))
    amount = int(found[1] or 1) * float(found[2].replace(",", ".")) * factor
    # 32L is a long leg, and 32 l is litres.
    return (unit, amount) if unit and not re.fullmatch(r"[2-5]\dL", value) else None


def is_more_of_the_same(small: Mapping[str, str], large: Mapping[str, str]) -> bool:
    differing = [name for name in {*small, *large} if small.get(name) != large.get(name)]
    if len(differing) != 1:
        return False
    less, more = (pack_amount(options.get(differing[0], "")) for options in (small, large))
    return bool(less and more and less[0] == more[0] and less[1] < more[1])


def _worn_on(label: str) -> str:
    return next((part for part, pattern in _WORN.items() if pattern.search(label)), "")


def _squeezed(value: str) -> str:
    return re.sub(r"[\s_-]", "", value.casefold())


@lru_cache(maxsize=4096)
def _read(name: str, value: str, worn: str) -> tuple[Size, ...]:
    name, text = name.casefold().strip(), _squeezed(value)
    if pack_amount(value):
        return ()
    if _LENGTH.search(name) or (
        name in ("length", "länge", "longueur") and re.fullmatch(r"l?[23]\d", text)
    ):
        return (Size("length/number", text.strip("l")),)
    if not _SIZE.search(name):
        return (Size(f"option/{name}", text),)
    for word, letter in _SPELT.items():
        text = (
            text.replace(word, letter)
            if re.fullmatch(r"(\d|x|extra)*" + word + "|extra.+", text)
            else text
        )
    if found := _LETTERS.fullmatch(text):
        text = "x" * int(found[3]) + (found[4] or "l") if found[3] else text
        return (Size(f"size/{worn}/letter", text),)
    if (found := _TWO_NUMBERS.fullmatch(text)) and not worn:
        return Size("size//number", found[1]), Size("length/number", found[2])
    if found := _NUMBER.fullmatch(text):
        number = found[1].replace(",", ".")
        return (Size(f"size/{worn}/{'number' if float(number) > 20 else 'small number'}", number),)
    return (Size(f"size/{worn}/word", text),)
