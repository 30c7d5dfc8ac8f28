from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import posteriori as po
from posteriori.data.datasets import open_dataset
from posteriori.data.times import read_times


def timeline(cells, series=None, step=None):
    return read_times(next(open_dataset({"when": cells}).batches(["when"]))["when"], series, step)


@pytest.mark.parametrize(
    ("frequency", "step", "season"),
    [
        ("15min", "15 minutes", 96),
        ("h", "1 hour", 24),
        ("D", "1 day", 7),
        ("B", "1 working day", 5),
        ("W", "7 days", 52),
        ("4W", "28 days", 13),
        ("MS", "1 month", 12),
        ("ME", "1 month", 12),
        ("QE", "3 months", 4),
        ("YS", "1 year", None),
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_shuffled_times_with_gaps_get_the_steps_of_their_calendar(frequency, step, season, zone):
    every = pd.date_range("2024-03-30 18:00", periods=60, freq=frequency, tz=zone)
    kept = np.append(0, np.random.default_rng(0).permutation(np.arange(1, 50))[:35])
    found = timeline(every[kept])
    assert found.steps.tolist() == kept.tolist()
    assert (found.step, found.season, found.notes) == (step, season, ())
    walls = [each.replace(tzinfo=None) for each in found.times(range(60))]
    assert walls == list(every.tz_localize(None))
    assert timeline(every[[0, 6, 12]], step=step).steps.tolist() == [0, 6, 12]


@pytest.mark.parametrize(
    "format",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y/%m/%d", "%Y%m%d", "%d-%b-%y",
     "%d %B %Y", "%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00", "%Y-%m-%dT00:00:00.000Z"],
)  # fmt: skip
def test_days_are_read_as_people_write_them(format):
    days = [date(2024, 2, 20) + timedelta(each) for each in range(16)]
    found = timeline([day.strftime(format) for day in days[:-1]])
    assert found.times(range(16)) == days


@pytest.mark.parametrize(
    ("cells", "following"),
    [
        (["Nov 2023", "Dec 2023", "Jan 2024"], date(2024, 2, 1)),
        (["Aug-23", "Sept-23"], date(2023, 10, 1)),
        (["2023-12", "2024-01"], date(2024, 2, 1)),
        (["12.2023", "01.2024"], date(2024, 2, 1)),
        (["2023M12", "2024M01"], date(2024, 2, 1)),
        ([202312, 202401], date(2024, 2, 1)),
        (["2023Q4", "2024Q1"], date(2024, 4, 1)),
        (["Q4 2023", "Q1 2024"], date(2024, 4, 1)),
        (["2020-W53", "2021-W01"], date(2021, 1, 11)),
        (["1st March 2024", "2nd March 2024"], date(2024, 3, 3)),
        (["1/11/2023", "1/12/2023", "1/1/2024"], date(2024, 2, 1)),
        (["11/1/2023", "12/1/2023", "1/1/2024"], date(2024, 2, 1)),
        (["Dec 68", "Jan 69"], date(1969, 2, 1)),
        (["3/13/2024 11:00 AM", "3/13/2024 12:00 PM"], datetime(2024, 3, 13, 13)),
        ([1871, 1872], 1873),
        (["5", "10", "20"], 25),
        ([0.1, 0.2, 0.1 + 0.2], 0.4),
        ([7], 8),
    ],
    ids=str,
)
def test_the_time_that_follows(cells, following):
    found = timeline(cells)
    assert found.times(found.steps.max() + 1) == [following]


def test_an_hour_that_summer_time_repeats_is_told_apart_by_its_zone():
    cells = ["2024-10-27 01:00+02:00", "2024-10-27 02:00+02:00", "2024-10-27 02:00+01:00"]
    found = timeline(cells)
    assert found.steps.tolist() == [0, 1, 2]
    assert str(*found.times(3)) == "2024-10-27 03:00:00+01:00"


def test_rounded_fractions_of_years_are_months():
    found = timeline(np.round(1949 + np.arange(30) / 12, 3))
    assert (found.steps.tolist(), found.season, found.notes) == (list(range(30)), 12, ())


def test_each_series_counts_from_its_own_first_time():
    found = timeline([30, 12, 10, 2, 40], series=[1, 0, 1, 0, 1])
    assert found.steps.tolist() == [2, 1, 0, 0, 3]
    assert (found.times([1, 2], series=0), found.times([1, 4], series=1)) == ([12, 22], [20, 50])


def test_uneven_times_are_rounded_to_steps_or_else_taken_in_order():
    rounded, ordered = timeline([0, 360, 736, 1460, 1830]), timeline([0, 101, 460, 830, 1500])
    assert rounded.steps.tolist() == [0, 1, 2, 4, 5]
    assert rounded.times([2, 6]) == [736, 2198]
    assert not rounded.is_even
    assert "rounded" in rounded.notes[0]
    assert ordered.steps.tolist() == [0, 1, 2, 3, 4]
    assert "in order" in ordered.notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, 2, 2], "Row 2 .* the time 2 comes twice"),
        (["2024-01-01", "NA"], "Row 1 .* missing"),
        (["2024-02-28", "2024-02-30"], "Row 1 .* '2024-02-30' is no time"),
        (["2024-02-28", "29/02/2024"], "Row 1 .* not written like the others"),
        (["2024-02-28 10:00", "2024-02-28 11:00Z"], "Row 1 .* not written like the others"),
        (["1/3/2024", "2/3/2024", "3/3/2024"], "2024-03-01 or 2024-01-03.* year first"),
        (["1", "2", "x3"], "Row 2 .* 'x3'"),
        ([2016, 2017, 2018, 2109], "the time 2109 lies 91 steps from 2018"),
        ([1016, 2017, 2018, 2019], "the time 1016 lies 1,001 steps from 2017"),
        ([1, 2, 3, 10**15, 10**15 + 1], "may be skipped in all"),
    ],
    ids=str,
)
def test_a_bad_time_is_named(cells, message):
    with pytest.raises(po.DataError, match=message):
        timeline(cells)


def test_a_step_that_is_given_leaves_gaps_and_must_fit():
    found = timeline([0, 2, 4], step="1")
    assert (found.steps.tolist(), found.times([1, 5]), found.is_even) == ([0, 2, 4], [1, 5], True)
    assert timeline(["2024-03-01"], step="1 working day").times(1) == [date(2024, 3, 4)]
    with pytest.raises(
        po.DataError, match="2024-02 must lie whole steps of 3 months after 2024-01"
    ):
        timeline(["2024-01", "2024-02"], step="3 months")
    for step in "1 month", "0", "often":
        with pytest.raises(po.DataError, match="A step is a number for numbers"):
            timeline([1, 2], step=step)
