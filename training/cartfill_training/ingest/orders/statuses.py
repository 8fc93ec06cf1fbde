"""Which order statuses mean that there was no sale. A pending order is a sale."""

import re

from cartfill.settings.reading import OrderSettings

_STILL_A_SALE = re.compile(
    r"partial|partly|teil|\b(not?|non)\b.?(refund|return|cancel)|request|returning|部分|没有|未退|退款关闭"
)
_REASONS = {
    "cancelled": re.compile(r"cancel|void|storn|annul|anulad|交易关闭|已关闭|取消"),
    "refunded": re.compile(
        r"refund|return|restock|charge.?back|erstatt|retour|rembours|reembols|退款成功|已退"
    ),
    "failed": re.compile(
        r"fail|declin|reject|denied|expired|fraud|trash|delet|draft|abandon|fehlgeschlagen"
    ),
}


def reason_of_status(status: str, settings: OrderSettings) -> str | None:
    folded = status.casefold()
    if folded in map(str.casefold, settings.drop_statuses):
        return "status"
    if folded in map(str.casefold, settings.keep_statuses):
        return None
    words = folded.replace("_", " ")
    if _STILL_A_SALE.search(words):
        return None
    return next((reason for reason, pattern in _REASONS.items() if pattern.search(words)), None)
