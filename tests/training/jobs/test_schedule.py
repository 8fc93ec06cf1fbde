from datetime import UTC, datetime

import pytest
from apscheduler.triggers.cron import CronTrigger

from cartfill import CartfillError
from cartfill_training.jobs.schedule import run_on_schedule, trigger_of

WEDNESDAY = datetime(2026, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "due"),
    [
        ("0 3 * * *", "Thu 02 01:00"),
        ("0 3 * * 0", "Sun 05 01:00"),
        ("0 3 * * 7", "Sun 05 01:00"),
        ("0 3 * * 1-2", "Mon 06 01:00"),
        ("0 3 20 * fri", "Fri 03 01:00"),
    ],
)
def test_a_line_means_what_it_means_to_cron_in_its_zone(line, due):
    found = trigger_of(line, "Europe/Berlin").get_next_fire_time(None, WEDNESDAY)
    assert f"{found.astimezone(UTC):%a %d %H:%M}" == due


@pytest.mark.parametrize("line", ["daily", "0 25 * * *", "0 3 31 2 *"])
def test_a_bad_line_is_refused(line):
    with pytest.raises(CartfillError, match="cron line"):
        trigger_of(line, "UTC")


def test_each_due_time_runs_one_night():
    seconds = []

    def night():
        seconds.append(datetime.now(UTC).replace(microsecond=0))
        if len(seconds) == 2:
            raise SystemExit

    with pytest.raises(SystemExit):
        run_on_schedule(night, CronTrigger(second="*", timezone="UTC"))
    assert seconds[0] < seconds[1]
