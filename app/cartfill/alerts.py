"""Telling the owner that something needs them."""

import json
import logging
import urllib.request
from typing import Any

from cartfill.settings.nightly import NightlySettings

log = logging.getLogger("cartfill.alerts")


def send_alert(text: str, settings: NightlySettings, report: dict[str, Any] | None = None) -> bool:
    """Returns whether it reached every address. No message quotes one, since each is a secret."""
    # It may quote an item's id, which must not become a link or a mention in a chat.
    harmless, is_sent = str.maketrans("<@", "‹＠"), True
    if settings.webhook:
        # Chat services show the field `text`.
        body = json.dumps((report or {}) | {"text": text}).translate(harmless).encode()
        try:
            url, headers = settings.webhook.get_secret_value(), {"content-type": "application/json"}
            urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=15).close()
        except Exception as error:
            log.warning("The webhook was not reached (%s)", type(error).__name__)
            is_sent = False
    if settings.notify:
        import apprise  # It is slow to import, and seldom needed.

        logging.getLogger("apprise").disabled = True
        notifier = apprise.Apprise(settings.notify.get_secret_value())
        if not notifier.notify(
            text.translate(harmless), "cartfill needs attention", body_format="text"
        ):
            log.warning("nightly.notify was not reached")
            is_sent = False
    return is_sent
