"""Running nights on a cron line."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from cartfill.errors import CartfillError

log = logging.getLogger("cartfill.training")

_NAP_SECONDS = 5
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Schedule:
    """A line means what it does to Debian's cron, also when the clocks change."""

    def __init__(self, line: str, zone: str) -> None:
        self._line, self._zone = _NICKNAMES.get(line.strip().lower(), line), ZoneInfo(zone)
        try:
            self.next_after(datetime.now(UTC))
        except (CronSimError, StopIteration):
            raise CartfillError(
                'bad setting nightly.schedule: must be a cron line such as "0 3 * * *"'
            ) from None

    def next_after(self, moment: datetime) -> datetime:
        # In the repeated hour of autumn, the first time of day found may already be past.
        times = CronSim(self._line, moment.astimezone(self._zone))
        return next(due for due in times if due.timestamp() > moment.timestamp())

    def run(self, night: Callable[[], object], between: Callable[[], object] = bool) -> None:
        """Nights run in this thread, so that a signal stops them, and two never overlap."""
        while True:
            due = self.next_after(datetime.now(UTC))
            log.info("Next run at %s", due)
            # In short naps, because the clock may be set, or the machine suspended.
            while (left := due.timestamp() - time.time()) >= 0:
                time.sleep(min(left, _NAP_SECONDS))
                between()
            night()
