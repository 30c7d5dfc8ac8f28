import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import posteriori as po


def drawn(track, name, **options):
    ax = po.plot.track(track, name, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def chain(states):
    even = np.full(len(states), 1 / len(states))
    node = po.Table(states, 0.5 * np.eye(len(states)) + 0.5 * even, [po.Previous("$x$")])
    return po.DynamicNetwork({"$x$": node}, {"$x$": po.Table(states, even)})


def walk():
    nodes = {"level": po.Gaussian(0, 1, {po.Previous("level"): 1})}
    nodes["seen"] = po.Gaussian(0, 1, {"level": 1})
    return po.DynamicNetwork(nodes, {"level": po.Gaussian(0, 1)})


def test_the_forecast_goes_on_from_the_past():
    track = po.examples.umbrella().given({"umbrella": ["yes", "yes"]})
    ax = drawn(track, "rain", smooth=True, steps=1)
    past, future = (line.get_xydata() for line in ax.lines[:2])
    np.testing.assert_allclose(past, [[0, 0.8834], [1, 0.8834]], atol=5e-5)
    np.testing.assert_allclose(future, [[1, 0.8834], [2, 0.6533]], atol=5e-5)
    assert ax.get_ylabel() == "P(rain = yes)"


def test_a_number_has_its_band_and_its_readings_at_their_dates():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-02"]), "seen": [2, None]})
    ax = drawn(walk().given(days, time="day"), "level", level=0.9, readings="seen")
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert heights.max() == pytest.approx(1 + 1.6448536 * 1.5**0.5)
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), [2, np.nan])
    assert pd.Timestamp(ax.lines[0].get_xdata()[1]) == datetime.datetime(2024, 1, 2)


def test_times_are_shown_on_their_own_clock():
    hours = pd.date_range("2024-01-01 09:00", periods=4, freq="h", tz="Asia/Tokyo")
    track = walk().given(pa.table({"hour": hours, "seen": [1, 2, 3, 4]}), time="hour")
    labels = [text.get_text() for text in drawn(track, "level").get_xticklabels()]
    assert (labels[0], labels[-1]) == ("09:00", "12:00")


def test_states_get_one_line_or_several_or_shades():
    assert drawn(chain([False, True]).given(), "$x$", steps=2).get_ylabel() == "P($x$ = True)"
    ax = drawn(chain(["_a", "$^", "c"]).given({"$x$": ["c"]}), "$x$")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", "$^", "c"]
    [shades] = drawn(chain(range(8)).given({"$x$": [3, None]}), "$x$").collections
    assert shades.get_array()[3].tolist() == pytest.approx([1, 0.5625])
    assert not drawn(chain(range(3)).given({"$x$": [0, 1] * 16}), "$x$").lines


def test_a_long_series_is_thinned_but_its_band_misses_nothing():
    seen = np.zeros(9000)
    seen[4321] = 100
    track = walk().given({"seen": seen})
    ax = drawn(track, "level", steps=2)
    assert len(ax.lines[0].get_xdata()) == 3000
    highest = track.filtered("level", 0.9)["level high"].max()
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(highest)


def test_what_cannot_be_drawn_is_refused():
    track = po.examples.umbrella().given({"umbrella": ["yes", "no"], "id": [7, 8]}, series="id")
    with pytest.raises(po.DataError, match=r"track\[7\]"):
        drawn(track, "rain")
    with pytest.raises(po.DataError, match="to be numbers"):
        drawn(track[7], "rain", readings="umbrella")
    with pytest.raises(po.DataError, match="at least one step"):
        drawn(walk().given(), "level")
