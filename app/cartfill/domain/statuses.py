"""Which order statuses mean that there was no sale. A pending order is a sale."""

import re
from collections.abc import Iterable
from unicodedata import normalize

# In English, German, French, Spanish, Italian, Dutch, Portuguese and Chinese, without accents.
_MISHAP = (
    "refund|return|cancel|fraud|restock|charge ?back|erstatt|storn|annul|rembours|reembols|rimbors"
)
_STILL_A_SALE = re.compile(
    r"par[tcz]i[ae]l|partly|teil(?!t)|deel(s|telijk)|request|returning|部分|没有|未退|退款关闭"
    # It has not happened, or not yet.
    rf"|\b(not?|non|un|never|without|nicht|keine?|niet|geen|nao|sem|sin|sans|senza) ?({_MISHAP}|fail)"
    r"|\b(await\w*|wait\w*|pending|hold|backorder\w*)\b.*\b(restock|fraud)|restock\w* (pending|wait|soon)"
    # It was looked into, or did not go through.
    rf"|({_MISHAP})\w* (check |review |screen\w* |test )?(pass|clear|ok\b|free\b|none\b|won\b|revers|withdrawn)"
    r"|fraud (check |review |screen\w* )(approv|accept|complet|pending)|fraud (check|review|screen\w*)$"
    r"|(refund|return|cancel)\w* (reject|denied|declin|refus|fail)"
    r"|(delivery|shipment|label|sync|export) (attempt )?fail|failed (delivery|shipment|sync|export)"
)
_OPENS_CANCELLED = re.compile(r"cancell?ed\b(?! part)").match
_REASONS = {
    "cancelled": re.compile(r"cancel|\bvoid|storn|annul|anulad|abgebrochen|交易关闭|已关闭|取消"),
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
    unaccented = re.sub("[\u0300-\u036f]", "", normalize("NFKD", folded))
    words = re.sub(r"[\W_]+", " ", unaccented).strip()
    if _STILL_A_SALE.search(words) and not _OPENS_CANCELLED(words):
        return None
    return next((reason for reason, pattern in _REASONS.items() if pattern.search(words)), None)
