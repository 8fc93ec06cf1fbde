"""Running nights on a cron line."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from cartfill.errors import CartfillError
from cartfill_training.progress import log

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")


def trigger_of(line: str, zone: str) -> BaseTrigger:
    """APScheduler counts weekdays from Monday, and wants both day fields to match. cron does neither."""
    try:
        minute, hour, day, month, weekday = line.split()
        weekdays = ",".join(map(_named_days, weekday.split(",")))
        days = [(day, weekdays)] if "*" in (day[0], weekday[0]) else [(day, "*"), ("*", weekdays)]
        lines = (f"{minute} {hour} {of_month} {month} {of_week}" for of_month, of_week in days)
        trigger = OrTrigger([CronTrigger.from_crontab(each, zone) for each in lines])
        if trigger.get_next_fire_time(None, datetime.now(UTC)):
            return trigger
    except ValueError:
        pass
    raise CartfillError('bad setting nightly.schedule: must be a cron line such as "0 3 * * *"')


def run_on_schedule(night: Callable[[], object], trigger: BaseTrigger) -> None:
    """Nights run in this thread, so that a signal stops them, and two never overlap."""
    while due := trigger.get_next_fire_time(None, datetime.now(UTC)):
        log.info("Next run at %s", due)
        # In short naps, because the clock may be set, or the machine suspended.
        while (left := due.timestamp() - time.time()) >= 0:
            time.sleep(min(left, 30))
        night()


def _named_days(part: str) -> str:
    match = re.fullmatch(r"(\*|[0-7])(?:-([0-7]))?(?:/([1-7]))?", part)
    if not match:
        return part
    first, last = (0, 6) if match[1] == "*" else (int(match[1]), int(match[2] or match[1]))
    return ",".join(_DAYS[first : last + 1 : int(match[3] or 1)])
