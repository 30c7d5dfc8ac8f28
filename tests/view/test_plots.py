import io

import numpy as np
import pytest
from scipy import stats

import posteriori as po
from posteriori import plot
from tests.view.networks import awkward

figure = pytest.importorskip("matplotlib.figure")


@pytest.fixture
def ax():
    return figure.Figure().subplots()


def row_labels(ax):
    return [" ".join(label.get_text().split()) for label in ax.get_yticklabels()]


def test_beliefs_have_bars_prior_marks_and_intervals(ax):
    beliefs = awkward().given({"喉の痛み": "あり"})
    assert plot.beliefs(beliefs, "風邪", ax=ax) is ax
    assert row_labels(ax) == ["風邪 = ひいている", "風邪 = ひいていない"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.25, 0.75])
    assert ax.lines[0].get_xdata() == pytest.approx([0.1, 0.9])
    whisker = ax.collections[0].get_segments()[0]
    assert whisker[:, 0] == pytest.approx(beliefs.interval("風邪", "ひいている"))


def test_a_name_is_no_formula(ax):
    net = po.Network({r"$\cost$": po.Table(["$1_", "$2^"], [0.5, 0.5])})
    plot.beliefs(net.given(), ax=ax).figure.savefig(io.BytesIO(), format="svg")
    assert row_labels(ax)[0] == r"$\cost$ = $1_"


def test_a_tornado_ends_at_the_answers_of_the_changed_networks(ax):
    def answer(cold=0.1, so=0.6, otherwise=0.2):
        return cold * so / (cold * so + (1 - cold) * otherwise)

    beliefs = po.examples.cold().given({"sore throat": "yes"})
    plot.sensitivity(beliefs.sensitivity("cold", "yes"), ax=ax)
    assert row_labels(ax) == [
        "P(cold=yes) = 0.1 ± 0.02",
        "P(sore throat=yes | cold=no) = 0.2 ± 0.04",
        "P(sore throat=yes | cold=yes) = 0.6 ± 0.08",
    ]
    lowered = [answer(cold=0.08), answer(otherwise=0.16), answer(so=0.52)]
    raised = [answer(cold=0.12), answer(otherwise=0.24), answer(so=0.68)]
    assert [bar.get_x() + bar.get_width() for bar in ax.patches] == pytest.approx(lowered + raised)


@pytest.mark.parametrize("model", [po.NormalModel(), po.PoissonModel(rate=po.Gamma(1, 1))])
def test_a_check_shows_the_replicates_and_the_data(ax, model):
    data = [3, 1, 4, 1, 5, 9, 2, 6]
    plot.check(model.update(data).check(data, np.max, draws=500), ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 500
    assert ax.lines[0].get_xdata() == [9, 9]


def test_what_cannot_be_plotted_is_refused(ax):
    beliefs = po.examples.cold().given({"cold": "yes"})
    with pytest.raises(po.DataError, match="nothing to plot"):
        plot.sensitivity(beliefs.sensitivity("cold", "yes"), ax=ax)
    with pytest.raises(po.DataError, match="between 0 and 1"):
        plot.sensitivity(beliefs.sensitivity("sore throat", "yes"), change=20, ax=ax)
    with pytest.raises(po.DataError, match="Name the variables"):
        plot.beliefs(po.Network({"x": po.Table(range(500), [0.002] * 500)}).given(), ax=ax)


def curves(ax):
    return {line.get_label(): line.get_data() for line in ax.lines}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_predictive_is_drawn_beside_the_plug_in_and_the_prior_predictive(ax):
    prior, data = po.NormalModel(mean=0, variance=po.InverseGamma(2, 1)), [1.2, -0.7, 0.3, 2.1]
    drawn = curves(plot.predictive(prior.update(data), data, above=9, ax=ax))
    expected = {
        "posterior predictive": stats.t(8, scale=(4.215 / 4) ** 0.5),
        "plug-in": stats.norm(0, (6.43 / 4) ** 0.5),
        "prior predictive": stats.t(4, scale=0.5**0.5),
    }
    for name, distribution in expected.items():
        x, y = drawn[name]
        assert y == pytest.approx(distribution.pdf(x))
        assert x[-1] > 9
    assert drawn["data"][0].tolist() == data
    assert legend(ax) == ["data", *expected, "limit, 9"]


def test_a_plug_in_spike_is_drawn_but_does_not_flatten_the_rest(ax):
    model = po.NormalModel.from_mean(10, 2, sd=1).update([10.001, 10.002])
    drawn, top = curves(plot.predictive(model, ax=ax)), ax.get_ylim()[1]
    assert drawn["plug-in"][1].max() > 100 * top
    assert top / 2 < drawn["posterior predictive"][1].max() < top


def test_variants_are_overlaid_under_a_legend_that_fits(ax):
    wins = {"_A $x$": 500, "B" * 200: 545}
    models = {name: po.BinomialModel().update(k, trials=10_000) for name, k in wins.items()}
    plot.posterior(models, ax=ax).figure.draw_without_rendering()
    for line, k in zip(ax.lines, wins.values(), strict=True):
        assert line.get_ydata() == pytest.approx(
            stats.beta(k + 1, 10_001 - k).pdf(line.get_xdata())
        )
    assert legend(ax)[0] == "_A $x$"
    assert all(
        ax.bbox.contains(*corner) for corner in ax.get_legend().get_window_extent().corners()
    )


@pytest.mark.parametrize("groups", [12, 200])
def test_many_groups_are_ranked(ax, groups):
    counts = np.random.default_rng(0).permutation(groups)
    plot.posterior(po.PoissonModel().update(counts[:, None]), level=0.8, ax=ax)
    expected = stats.gamma(np.arange(groups)[::-1, None] + 0.5)
    assert np.array(ax.collections[0].get_segments())[..., 0] == pytest.approx(
        expected.ppf([0.1, 0.9])
    )
    assert ax.lines[0].get_xdata() == pytest.approx(expected.median().ravel())
    highest = row_labels(ax) if groups == 12 else legend(ax)[-1].splitlines()[1:]
    assert highest[:5] == [str(group) for group in np.argsort(-counts)[:5]]


def test_a_group_without_enough_data_is_left_out(ax):
    plot.predictive(po.NormalModel().update([1, 5, 6, 2, 4], groups=[0, 1, 1, 2, 2]), ax=ax)
    assert legend(ax) == ["1", "2", "plug-in"]


def test_what_is_not_one_number_is_refused(ax):
    normal, counts = po.NormalModel().update([1, 2, 4]), po.PoissonModel().update([1, 2])
    with pytest.raises(po.DataError, match="'mean', 'variance'"):
        plot.posterior(normal, "sd", ax=ax)
    for models, options, fault in [
        (po.CategoricalModel(categories=3), {}, "one number"),
        ({"a": normal, "b": counts}, {}, "no common scale"),
        (counts, {"exposure": [1, 2]}, "one next value"),
        (counts.broadcast_to((2, 2)), {}, "one row of groups"),
        ({}, {}, "no model"),
        ([normal], {}, "forecasting model"),
    ]:
        with pytest.raises(po.DataError, match=fault):
            plot.predictive(models, ax=ax, **options)


def test_pooled_and_unknown_shape_models_are_drawn_too(ax):
    pooled = po.PoissonModel(po.Pooled()).update([1, 2, 9, 7, 4, 3], groups=list("aabbcc"))
    x, y = curves(plot.posterior(pooled, ax=ax))["b"]
    assert y == pytest.approx(pooled["b"].marginals["rate"].pdf(x))
    ax.clear()
    lives = po.WeibullModel().update([3, 5, 6, 9, 4, 7])
    x, y = curves(plot.predictive(lives, ax=ax))["posterior predictive"]
    assert y[0] == np.inf  # the shape may be below 1
    assert np.trapezoid(y[1:], x[1:]) == pytest.approx(1, abs=0.02)
    assert ax.get_ylim()[1] < 2 * y[1:].max()
