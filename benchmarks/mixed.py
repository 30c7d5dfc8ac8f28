"""Real mixed tables beside logistic regression, and Gaussian arcs beside R's bnlearn.

python -m benchmarks.mixed [tables] [arcs]
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import posteriori as po
from benchmarks.timing import duration, geometric_mean, median_seconds, print_table, shared

TABU = """
rows <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
seconds <- system.time(found <- bnlearn::tabu(rows, score = "bge"))[["elapsed"]]
writeLines(c(seconds, paste(found$arcs[, 1], found$arcs[, 2])))
"""


def log_losses(rows, target):
    """Of the base rate, logistic regression and ours, on the same five stratified folds."""
    classes, labels = pd.factorize(rows[target], sort=True)
    dummies = pd.get_dummies(rows.drop(columns=target)).astype(float)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(dummies, classes))
    steps = SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(max_iter=2000)
    logistic = cross_val_predict(
        make_pipeline(*steps), dummies, classes, cv=folds, method="predict_proba"
    )
    base, ours = np.zeros((2, *logistic.shape))
    for train, test in folds:
        base[test] = np.bincount(classes[train]) / len(train)
        found = po.learn(rows.iloc[train], target=target).predict(rows.iloc[test], target)
        ours[test] = found[[f"{target}={label}" for label in labels]]
    return [log_loss(classes, chances) for chances in (base, logistic, ours)]


def race_on_tables():
    warnings.simplefilter("ignore", po.DataWarning)
    lines, ratios = [], []
    for path in sorted(shared("data", "mixed").glob("*.csv")):
        rows = pd.read_csv(path)
        losses = log_losses(rows, rows.columns[-1])
        ratios.append(losses[2] / losses[1])
        lines.append([path.stem, *[f"{loss:.3f}" for loss in losses], f"{ratios[-1]:.2f}"])
    lines.append(["geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}"])
    print_table(["table", "base rate", "logistic", "ours", "ratio (goal ≤ 0.85)"], lines)


def race_on_arcs():
    if not shutil.which("Rscript"):
        sys.exit("The race on arcs needs Rscript, with bnlearn.")
    lines = []
    for name in "ecoli70", "magic-niab":
        truth = po.read(shared("networks", "gaussian", f"{name}.json"))
        rows, skeleton = pd.DataFrame(truth.sample(20_000, 0)), set(map(frozenset, truth.arcs))
        with tempfile.TemporaryDirectory() as folder:
            rows.to_csv(path := Path(folder) / "rows.csv", index=False)
            printed = subprocess.check_output(["Rscript", "-e", TABU, path], text=True)
        theirs, *arcs = printed.splitlines()
        [ours] = median_seconds(lambda rows=rows: po.learn(rows), least=5)
        found = [map(str.split, arcs), po.learn(rows).arcs]
        errors = [len(skeleton ^ set(map(frozenset, own))) for own in found]
        lines.append(
            [name, duration(float(theirs)), duration(ours), f"{float(theirs) / ours:.1f}", *errors]
        )
    print_table(["network", "bnlearn", "learn", "ratio (goal ≥ 20)", "its errors", "ours"], lines)


if __name__ == "__main__":
    for race in sys.argv[1:] or ["tables", "arcs"]:
        {"tables": race_on_tables, "arcs": race_on_arcs}[race]()
