from datetime import UTC, datetime, timedelta

import pytest

from cartfill import CartfillError
from cartfill.schedule import Schedule

WEDNESDAY = datetime(2026, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "due"),
    [
        ("0 3 * * *", "Thu 02 01:00"),
        ("0 3 * * 0", "Sun 05 01:00"),
        ("0 3 * * 7", "Sun 05 01:00"),
        ("0 3 * * 1-2", "Mon 06 01:00"),
        ("0 3 * * sun-thu", "Thu 02 01:00"),
        ("@daily", "Wed 01 22:00"),
        ("0 3 20 * fri", "Fri 03 01:00"),
    ],
)
def test_a_line_means_what_it_means_to_cron_in_its_zone(line, due):
    found = Schedule(line, "Europe/Berlin").next_after(WEDNESDAY)
    assert f"{found.astimezone(UTC):%a %d %H:%M}" == due


@pytest.mark.parametrize("line", ["daily", "0 25 * * *", "0 3 31 2 *"])
def test_a_bad_line_is_refused(line):
    with pytest.raises(CartfillError, match="cron line"):
        Schedule(line, "UTC")


def test_each_due_time_runs_one_night():
    seconds = []

    def night():
        seconds.append(datetime.now(UTC).replace(microsecond=0))
        if len(seconds) == 2:
            raise SystemExit

    with pytest.raises(SystemExit):
        Schedule("* * * * * *", "UTC").run(night)
    assert seconds[0] < seconds[1]


@pytest.mark.parametrize("minutes_late", [1, 45, 61])
def test_the_repeated_hour_of_autumn_fires_once(minutes_late):
    schedule = Schedule("30 2 * * *", "Europe/Berlin")
    first = schedule.next_after(datetime(2026, 10, 24, 12, tzinfo=UTC)).astimezone(UTC)
    second = schedule.next_after(first + timedelta(minutes=minutes_late))
    assert (first.day, second.day) == (25, 26)
