"""Which order statuses mean that there was no sale. A pending order is a sale."""

import re
from collections.abc import Iterable
from unicodedata import normalize

# In English, German, French, Spanish, Italian, Dutch, Portuguese and Chinese, without accents.
_STILL_A_SALE = re.compile(
    r"par[tcz]i[ae]l|partly|teil(?!t)|deel(s|telijk)|request|returning|部分|没有|未退|退款关闭"
    r"|\b(not?|non|nicht|niet|nao)\b.?(refund|return|cancel|erstatt|storn|rembours|reembols|rimbors)"
)
_REASONS = {
    "cancelled": re.compile(r"cancel|void|storn|annul|anulad|abgebrochen|交易关闭|已关闭|取消"),
    "refunded": re.compile(
        r"refund|return|restock|charge.?back|erstatt|retour|rembours|reembols|rimbors|terugbetaald"
        r"|devuelt|devolvid|退款成功|已退"
    ),
    "failed": re.compile(
        r"fail|declin|reject|denied|expired|fraud|trash|delet|draft|abandon|incomplete"
        r"|fehlgeschlagen|abgelehnt|entwurf|papierkorb|echou|echec|refus|brouillon|corbeille"
        r"|falli[dt]|rechaz|borrador|papelera|rifiut|bozza|cestino|mislukt|geweigerd|concept"
        r"|prullenbak|falh|malsucedid|recusad|rascunho|lixeira"
    ),
}


def reason_of_status(
    status: str, dropped: Iterable[str] = (), kept: Iterable[str] = ()
) -> str | None:
    folded = status.casefold()
    if folded in map(str.casefold, dropped):
        return "status"
    if folded in map(str.casefold, kept):
        return None
    words = re.sub("[\u0300-\u036f]", "", normalize("NFKD", folded)).replace("_", " ")
    if _STILL_A_SALE.search(words):
        return None
    return next((reason for reason, pattern in _REASONS.items() if pattern.search(words)), None)
