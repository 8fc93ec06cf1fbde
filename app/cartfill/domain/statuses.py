"""Which order statuses mean that there was no sale. A pending order is a sale.

A status may hold several statements, as `returned-no-refund` does. Those that tell of no mishap are
struck out, and what is left is judged.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

# In English, German, French, Spanish, Italian, Dutch, Portuguese and Chinese, without accents.
_REASONS = {
    "cancelled": r"cancel|\bvoid|storn|annul|anulad|abgebrochen|交易关闭|已关闭|取消",
    "refunded": r"refund|return|restocked|charge ?back|erstatt|retour|rembours|reembols|rimbors"
    r"|terugbetaald|devuelt|devolvid|退款成功|已退",
    "failed": r"fail|declin|reject|denied|expired|fraud|trash|delet|draft|abandon|incomplete"
    r"|fehlgeschlagen|abgelehnt|entwurf|papierkorb|echou|echec|refus|brouillon|corbeille"
    r"|falli[dt]|rechaz|borrador|papelera|rifiut|bozza|cestino|mislukt|geweigerd|concept"
    r"|prullenbak|falh|malsucedid|recusad|rascunho|lixeira",
}
_MISHAP = rf"\w*?(?:{'|'.join(_REASONS.values())})\w*"
_NOT = "not?|non|un|never|without|nicht|keine?|ohne|niet|geen|nao|sem|sin|pas|sans|senza"
_PARTLY = r"\bpar[tcz]i[ae]l\w*|partly|\bteil(?:weise)?|\w*deel(?:s|telijk)|部分"
_CLAIM = r"(?:refund|return|cancel(?:lation)?|charge ?back)s?"
_FRAUD = r"(?:anti ?)?fraud"
_CHECK = r"(?:check|review|screen|test|risk|score)\w*"
_ERRAND = "delivery|shipment|shipping|label|sync|export|email|print|notification"
_NO_MISHAPS = (
    # It has not happened, or only in part.
    rf"\b(?:{_NOT}) ?(?:yet |a )?{_MISHAP}|(?:没有|未)取消",
    rf"(?:{_PARTLY}) ?{_MISHAP}|{_MISHAP} (?:{_PARTLY})$",
    r"\b(?:refundable|returnable|cancell?able|returning)\b",
    r"return (?:window|period) \w+",
    r"to be restocked",
    # It was asked for, and no more.
    rf"{_CLAIM} (?:request\w* )?(?:reject|den|declin|refus|fail|cancel|withdrawn|revers|won)\w*",
    rf"{_CLAIM} request\w*\b(?! (?:approv|accept|complet|grant))|request\w* (?:for )?{_CLAIM}\b",
    # It was looked into, or still is.
    rf"{_FRAUD} (?:{_CHECK} )?(?:pass|clear|ok|free|none|false|low|approv|accept|verif|complet|pending)\w*",
    rf"{_FRAUD} {_CHECK}$|(?:pass|clear|low|pending|hold|await|wait)\w* (?:for )?{_FRAUD}",
    # It was put right, or did not touch the payment.
    rf"{_MISHAP} (?:cart |checkout )?(?:recovered|then paid)|recovered (?:after )?{_MISHAP}",
    rf"(?:{_ERRAND}) (?:attempt )?(?:fail\w*|incomplete)|(?:failed|incomplete) (?:{_ERRAND})",
)


def reason_of_status(
    status: str, dropped: Iterable[str] = (), kept: Iterable[str] = ()
) -> str | None:
    folded = status.casefold()
    if folded in map(str.casefold, dropped):
        return "status"
    return None if folded in map(str.casefold, kept) else _reason_in(status)


@lru_cache(maxsize=1024)
def _reason_in(status: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", status[:200]).casefold()
    unaccented = re.sub("[\u0300-\u036f]", "", normalize("NFKD", spaced))
    words = re.sub(r"[\W_]+", " ", unaccented).strip()
    for pattern in _NO_MISHAPS:
        words = re.sub(pattern, "/", words)
    return next((reason for reason, pattern in _REASONS.items() if re.search(pattern, words)), None)
