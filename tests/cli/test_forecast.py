import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from openpyxl import Workbook

import posteriori as po
from posteriori.cli.app import main

EIGHT = [10.1, 9.8, 10.4, 10.0, 10.6, 9.9, 10.2, 10.3]
THICKNESS = "mm\n" + "\n".join(map(str, EIGHT))
COUNTS = "x,t,ended\n3,10,yes\n1,20,NO\n,,no\n6,10,false\n"


@pytest.fixture
def run(tmp_path, capsys):
    def run(table, options="", status=0):
        if isinstance(table, str):
            (tmp_path / "data.csv").write_text(table, "utf-8")
            table = tmp_path / "data.csv"
        assert main(["forecast", str(table), *options.split()]) == status
        printed = capsys.readouterr()
        if status:
            assert not printed.out
            return printed.err
        return json.loads(printed.out) if "--json" in options else printed.out

    return run


def test_a_person_sees_the_predictive_beside_the_plug_in(run):
    lines = [
        " ".join(line.split())
        for line in run(THICKNESS, "--model normal --above 10.8").splitlines()
    ]
    assert lines[0] == "mm: normal model of 8 values"
    assert "95% interval 9.493 to 10.832 9.673 to 10.652" in lines
    assert "P(next > 10.8) 0.0295 0.0053" in lines
    assert "The plug-in understates the chance 5.53 times." in lines


def test_every_format_gives_the_library_s_answer(run, tmp_path):
    pq.write_table(pa.table({"mm": EIGHT}), tmp_path / "data.parquet")
    book = Workbook()
    for cell in ["mm", *EIGHT]:
        book.active.append([cell])
    book.save(tmp_path / "data.xlsx")
    model = po.NormalModel().update(EIGHT)
    commas = THICKNESS.replace(".", ",")
    for table in THICKNESS, commas, tmp_path / "data.parquet", tmp_path / "data.xlsx":
        [group] = run(
            table, "--column MM --model normal --above 10.8 --next 20 --level 0.9 --json"
        )["groups"]
        ours, theirs = group["predictive"], group["plug_in"]
        assert_allclose([ours["low"], ours["high"]], model.predictive().interval(0.9))
        assert_allclose(ours["any_above"], model.chance_above(10.8, next=20))
        assert_allclose(theirs["any_above"], 1 - model.plug_in().cdf(10.8) ** 20)


@pytest.mark.parametrize(
    ("options", "model", "past", "future"),
    [
        ("lognormal", po.LogNormalModel(), {}, {}),
        ("geometric", po.GeometricModel(), {}, {}),
        ("negative-binomial --successes 2", po.NegativeBinomialModel(2), {}, {}),
        ("binomial --trials 8", po.BinomialModel(), {"trials": 8}, {"trials": 8}),
        (
            "binomial --trials t --next-trials 30",
            po.BinomialModel(),
            {"trials": [10, 20, 10]},
            {"trials": 30},
        ),
        (
            "poisson --exposure t --next-exposure 5",
            po.PoissonModel(),
            {"exposure": [10, 20, 10]},
            {"exposure": 5},
        ),
        ("poisson --prior-mean 2 --prior-strength 3", po.PoissonModel(po.Gamma(6, 3)), {}, {}),
        ("exponential --censored ended", po.ExponentialModel(), {"censored": [1, 0, 0]}, {}),
        ("gamma --shape 2", po.GammaModel(2), {}, {}),
        ("weibull --shape 2", po.WeibullModel(2), {}, {}),
        ("uniform", po.UniformModel(), {}, {}),
        ("pareto --minimum 0.5", po.ParetoModel(0.5), {}, {}),
    ],
)
def test_models_and_their_options(run, options, model, past, future):
    report = run(COUNTS, f"--column x --above 4 --next 3 --json --model {options}")
    ours, model = report["groups"][0]["predictive"], model.update([3, 1, 6], **past)
    assert_allclose(ours["above"], model.predictive(**future).sf(4))
    assert_allclose(ours["any_above"], model.chance_above(4, 3, **future))
    assert report["left_out"] == 1


def test_yes_and_no_are_outcomes(run):
    report = run(COUNTS, "--column ended --model bernoulli --above 0 --json")
    assert_allclose(report["groups"][0]["predictive"]["above"], 2 / 6)


def test_a_group_with_too_little_spoils_no_other(run):
    table = "site,x\nEU,1\neu,2\nsolo\x1b[31m,5\nN/A,7\nEU,4\n"
    report = run(table, "--column x --model normal --by site --no-pool --above 9 --next 2 --json")
    first, second = report["groups"]
    assert (first["group"], first["count"], report["left_out"]) == ("EU", 3, 1)
    assert_allclose(
        first["predictive"]["above"], po.NormalModel().update([1, 2, 4]).predictive().sf(9)
    )
    assert second["predictive"] is second["plug_in"] is None
    text = run(table, "--column x --by site --no-pool --model normal")
    assert "No forecast for 1 group" in text
    assert "Left out: 1 row" in text
    assert "\x1b" not in text


def test_it_says_what_it_read(run):
    table = "Report\n\nsite,x\na,1\nb,N/A\nc,4\n"
    text = run(table, "--column x")
    assert "Read 3 rows with 1 gap" in text
    assert "Passed over line 1" in text
    read = run(table, "--column x --json")["read"]
    assert (read["rows"], read["gaps"], read["passed_over"]) == (3, 1, [1])


def test_numbers_as_people_write_them(run):
    for trials in "n", "10,000":
        options = f"--column x --model binomial --trials {trials} --json"
        assert run('x,n\n500,"10,000"\n', options)["details"] == {"trials": 10_000}
    [group] = run("x\n5.0%\n6.5%\n4.0%\n", "--model normal --above 7% --json")["groups"]
    expected = po.NormalModel().update([5, 6.5, 4]).predictive().sf(7)
    assert_allclose(group["predictive"]["above"], expected)


def test_a_prior_forecasts_where_the_plug_in_cannot(run):
    text = run("x\n5\n", "--prior-mean 4 --prior-strength 2 --prior-sd 1 --above 6 --next 2")
    assert "too little data for a maximum-likelihood estimate" in text


def test_figures_at_the_ends_of_floats(run):
    far = run("x\n1000000000.5\n999999998.75\n1000000001\n", "--model normal --above 2e9")
    assert "1000000000.08" in far
    assert "<1e-300" in far
    endless = "x\n1e9\n", "--model pareto --minimum 1"
    assert "to inf" in run(*endless)
    assert run(endless[0], endless[1] + " --json")["groups"][0]["predictive"]["high"] is None


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("Counts\n\nx\n1\n\n-2\n", "--model poisson", "line 6: a count must be a whole number"),
        (COUNTS, "--column t --model binomial --trials x", "line 2: successes cannot outnumber"),
        (COUNTS, "--column x --model binomial --trials t", "Give --next-trials"),
        (COUNTS, "--column x --model binomial", "needs --trials"),
        (COUNTS, "--column x --model poisson --exposure t", "Give --next-exposure"),
        (COUNTS, "--column x --model normal --exposure t", "takes no --exposure"),
        (COUNTS, "--column x --model gamma --prior-mean 2", "and --shape"),
        (COUNTS, "--column x --shape 2", "takes no --shape"),
        (COUNTS, "--column x --prior-mean 2", "needs --prior-strength and --prior-sd"),
        (COUNTS, "--column x --next 5", "Give --above"),
        (COUNTS, "--column x --level 95", "between 0 and 1"),
        (COUNTS, "--column x --plot out.csv", "must end in .png"),
        (COUNTS, "", "--column: 'x', 't' or 'ended'"),
        ("x\n1\ninf\n", "", "line 3: a measurement must be a finite number"),
        ("g,x\nold,1\nold.,7\nold,3\n", "--column x --by g", "line 3: the group 'old.' looks"),
        ("x\n5\n", "", "needs two different values"),
        ("x\nNA\n", "", "has no value of 'x'"),
    ],
)
def test_mistakes_get_one_message(run, table, options, message):
    assert message in run(table, options, status=1)


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("--above 9 --prior-mean 3 --prior-strength 2 --prior-sd 2", "prior predictive"),
        (
            "--model poisson --by ended --exposure t --next-exposure 5 --above 1",
            "no prior predictive: the prior is improper",
        ),
        ("--model weibull --shape 0.5 --censored ended", "censored"),
    ],
)
def test_the_plot_names_what_it_shows(run, tmp_path, options, shown):
    plot = tmp_path / "plot.SVG"
    run(COUNTS.replace("x", "$\\x$"), f"--column $\\x$ --plot {plot} {options}")
    for label in shown, "posterior predictive", "plug-in", "$\\x$":
        assert f"<!-- {label} -->" in plot.read_text("utf-8")


def test_newcomb(run, shared):
    report = run(shared / "data" / "newcomb.csv", "--column dat --model normal --json")
    assert report["doubts"][0]["text"] == "Some values, such as -44, lie too far from the rest."
    assert report["instead"]["weights"]["student-t"] > 0.99
    ours = report["groups"][0]["predictive"]
    assert_allclose([ours["low"], ours["high"]], [4.590, 47.834], atol=5e-4)


def test_horse_kicks_by_corps(run, shared):
    options = "--column deaths --model poisson --by corps --no-pool --above 0 --json"
    groups = run(shared / "data" / "horse_kicks.csv", options)["groups"]
    assert [group["count"] for group in groups] == [20] * 14
    guards = groups[0]  # 16 deaths in 20 years
    assert_allclose(guards["predictive"]["above"], 1 - (20 / 21) ** 16.5)
    assert_allclose(guards["plug_in"]["above"], -np.expm1(-16 / 20))


def table_of(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


def test_with_no_model_the_families_are_averaged(run):
    report, model = run(THICKNESS, "--above 10.8 --json"), po.forecast(EIGHT)
    assert report["weights"] == pytest.approx(model.weights)
    assert_allclose(report["groups"][0]["predictive"]["above"], model.predictive().sf(10.8))
    assert not report["doubts"]


def test_bursty_counts_contradict_the_poisson(run):
    table, options = table_of(x=[2, 45, 8, 60, 5, 12, 3, 41]), "--model poisson --above 40"
    assert run(table, options).startswith("Warning: The values vary more than the model allows.")
    instead = run(table, f"{options} --json")["instead"]
    ours = instead["groups"][0]["predictive"]
    assert instead["model"] == "negative-binomial"
    assert 0.15 < ours["above"] < 0.4
    assert ours["low"] <= 2 < 60 <= ours["high"]


def test_suppliers_are_pooled_by_default(run):
    rng = np.random.default_rng(0)
    parts = rng.integers(3, 15, 200)
    bad = rng.binomial(parts, rng.beta(4, 170, 200))
    options = "--column bad --by supplier --model binomial --trials parts --above 0 --json"
    report = run(table_of(supplier=range(200), bad=bad, parts=parts), options)
    chances = [group["predictive"]["above"] for group in report["groups"]]
    assert_allclose(np.mean(chances), bad.sum() / parts.sum(), atol=0.002)
    assert sum(group["parameters"]["p"]["median"] > 0.05 for group in report["groups"]) <= 2


def test_a_prior_is_in_the_data_s_own_units(run):
    options = "--model lognormal --prior-sd 20 --prior-strength 2 --json --prior-mean"
    report = run("x\n90\n110\n105\n", f"{options} 100")
    assert 95 < report["groups"][0]["predictive"]["median"] < 105
    assert not report["doubts"]
    report = run("x\n90\n110\n105\n", f"{options} 1000")
    assert report["doubts"][0]["kind"] == "prior"
    assert 95 < report["instead"]["groups"][0]["predictive"]["median"] < 105


def test_a_trend_is_followed(run):
    rng = np.random.default_rng(0)
    for x in np.arange(40) + rng.normal(0, 1, 40), rng.poisson(np.arange(40)):
        report = run(table_of(x=x), "--json")
        assert report["doubts"][0]["kind"] == "trend"
        ours = report["instead"]["groups"][0]["predictive"]
        assert 30 < ours["median"] < 41 < ours["high"]


def test_a_handful_of_groups_is_ranked(run):
    options = "--column k --by v --model binomial --trials 10000 --next-trials 1 --no-pool"
    lines = [line.split() for line in run("v,k\nA,500\nB,505\n", options).splitlines()]
    assert ["B", "0.5642", "0.000999", "+1.0%", "(-10.5%", "to", "+13.9%)"] in lines


def test_two_groups_of_one_value_each_are_ranked(run):
    first, second = run("g,x\na,1.5\nb,2.5\n", "--column x --by g --json")["ranking"]["groups"]
    assert 0.5 < second["chance_best"] == pytest.approx(1 - first["chance_best"])
    assert second["difference"]["low"] < 0 < second["difference"]["median"] < 1


def test_below_and_the_total(run):
    options = "--column x --model poisson --below 3 --next 4 --total --json"
    ours = run(COUNTS, options)["groups"][0]["predictive"]
    model = po.PoissonModel().update([3, 1, 6])
    assert_allclose(ours["below"], model.predictive().cdf(2))
    assert_allclose(ours["any_below"], 1 - model.chance_above(2, 4, at_least=4))
    assert ours["total"]["high"] == model.predictive(exposure=4).ppf(0.975)
    total = run(THICKNESS, "--model normal --next 4 --total --json")["groups"][0]["predictive"]
    exact = po.StudentT(7, 4 * np.mean(EIGHT), np.std(EIGHT, ddof=1) * np.sqrt(4 + 16 / 8))
    assert_allclose(
        exact.cdf([total["total"]["low"], total["total"]["high"]]), [0.025, 0.975], atol=0.004
    )


def test_parameters_stand_beside_the_censored_and_the_missing(run):
    text = run(COUNTS, "--column x --model weibull --censored ended")
    assert {"shape", "scale", "Censored:", "Left"} <= {x.split()[0] for x in text.splitlines() if x}


def test_regression_by_names_with_categories(run, tmp_path):
    price, region = [5, 8, 10, 12, 15, 7, 9], list("NSNSESE")
    sales = [191, 175, 161, 143, 111, 186, 160]
    table, new = table_of(sales=sales, price=price, region=region), tmp_path / "new.csv"
    options = f"--column sales --model normal --on price,region --at {new}"
    new.write_text("Region,price\ns,6\nE,11\n")
    report = run(table, f"{options} --json")
    x = np.column_stack([price, np.equal.outer(region, ["S", "E"])])
    expected = po.RegressionModel().update(x, sales).predictive([[6, 1, 0], [11, 0, 1]])
    assert_allclose([row["predictive"]["high"] for row in report["groups"]], expected.ppf(0.975))
    assert "region=S" in run(table, options)
    new.write_text("region,price\nS,6\nW,11\n")
    assert "line 3: 'region' has no state 'W'" in run(table, options, status=1)
    new.write_text("region,price\n")
    assert "has no rows" in run(table, options, status=1)
    new.write_text("region,price\nS,\n")
    assert "line 2: a forecast needs a value for 'price'" in run(table, options, status=1)


def test_the_worked_solution_of_a_normal_with_known_mean(run):
    options = "--known-mean 10 --prior-sd 0.4 --prior-strength 2 --explain latex --language ja"
    model = po.NormalModel(10, po.ScaledInverseChiSquared(2, 0.4**2)).update(EIGHT)
    assert run(THICKNESS, options).strip() == model.explain("ja").latex().strip()


LEVELS = np.round(np.repeat([20, 30], 12) + np.random.default_rng(0).normal(size=24), 2)
MONTHS = [f"{month}/{year}" for year in (2023, 2024) for month in range(1, 13)]
MONTHLY = "month,sales\n" + "".join(map("{},{}\n".format, MONTHS, LEVELS))


def test_a_forecast_in_time_is_the_library_s(run):
    report = run(MONTHLY, "--time month --steps 2 --above 31 --level 0.8 --next 3 --total --json")
    [series], model = report["groups"], po.forecast(LEVELS, time=MONTHS)
    assert [row["time"] for row in series["forecasts"]] == ["2025-01-01", "2025-02-01"]
    last, expected = series["forecasts"][1], model.predictive(2)
    assert_allclose(
        [last["low"], last["high"], last["above"]], [*expected.interval(0.8), expected.sf(31)]
    )
    assert last["above"] < series["together"]["any_above"] < 3 * last["above"]
    assert series["together"]["total"]["median"] == pytest.approx(3 * expected.median(), rel=0.02)
    assert [change["after"] for change in series["changes"]] == ["2023-12-01"]


def test_each_series_gets_a_table_and_a_panel(run, tmp_path):
    rows = "".join(f"$a$,{row}\n" for row in MONTHLY.splitlines()[1:])
    text = run(
        f"shop,month,sales\n{rows}b,1/2023,5\n",
        f"--time month --by shop --plot {tmp_path / 'p.svg'}",
    )
    assert "shop = $a$: 24 values" in text
    assert "It probably changed after 2023-12-01" in text
    assert "No forecast for 1 group" in text
    assert "probable change" in (tmp_path / "p.svg").read_text("utf-8")


def test_a_trend_or_a_column_of_times_points_to_the_option(run):
    assert "--time month" in run(MONTHLY, "--column sales --json")["doubts"][0]["text"]
    steady = "Order date,mm\n" + "".join(f"{day},{mm}\n" for day, mm in enumerate(EIGHT))
    assert "--time 'Order date'" in run(steady, "--column mm")
    assert "--time" not in run(THICKNESS)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (MONTHLY, "--column sales --steps 3", "need --time"),
        (MONTHLY, "--time month --model normal", "--model is for values in no order"),
        (MONTHLY, "--time month --exposure 2", "--exposure is for values in no order"),
        (MONTHLY, "--time month --steps 0", "from 1 to 1,000"),
        (MONTHLY + "12/2024,3\n", "--time month", "line 26, column 'month': the time 12/2024"),
        (MONTHLY + "1/2052,3\n", "--time month", "the time 1/2052 lies 325 steps from 12/2024"),
        ("t,x\n1,5\n2,6\n", "--time t", "three values"),
        ("g,t,x\na,1,5\n,2,6\n", "--time t --by g", "line 3, column 'g': the series is missing"),
    ],
    ids=range(8),
)
def test_a_bad_forecast_in_time_is_refused(run, table, options, message):
    assert message in " ".join(run(table, options, status=1).split())
