"""Real mixed tables beside logistic regression, and Gaussian arcs beside R's bnlearn.

python -m benchmarks.mixed [tables] [others] [arcs]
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

OTHERS = {
    "mixed/birthwt": ["smoke", "race"],
    "mixed/credit": ["Records", "Job"],
    "mixed/crabs": ["sp"],
    "mixed/penguins": ["island"],
    "nhefs": ["death", "sex", "qsmk"],
    "pbc_visits": ["hepato"],
    "school_absence": ["Eth"],
    "soybean": ["class"],
    "titanic": ["survived"],
    "vote": ["Class"],
}

TABU = """
rows <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
seconds <- system.time(found <- bnlearn::tabu(rows, score = "bge"))[["elapsed"]]
writeLines(c(seconds, paste(found$arcs[, 1], found$arcs[, 2])))
"""


def log_losses(rows, target):
    """Of the base rate, logistic regression and ours, on the same five stratified folds."""
    classes, labels = pd.factorize(rows[target].convert_dtypes(), sort=True)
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
    race_on({path: [None] for path in sorted(shared("data", "mixed").glob("*.csv"))})


def race_on_others():
    race_on({shared("data", f"{name}.csv"): targets for name, targets in OTHERS.items()})


def race_on(targets_by_file):
    """A target of None is the last column."""
    warnings.simplefilter("ignore", po.DataWarning)
    lines, ratios = [], []
    for path, targets in targets_by_file.items():
        rows = pd.read_csv(path).drop(columns="rownames", errors="ignore")
        for target in [own or rows.columns[-1] for own in targets]:
            losses = log_losses(rows.dropna(subset=target), target)
            ratios.append(losses[2] / losses[1])
            figures = *[f"{loss:.3f}" for loss in losses], f"{ratios[-1]:.2f}"
            lines.append([f"{path.stem}: {target}", *figures])
    lines.append(["geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}"])
    print_table(["table", "base rate", "logistic", "ours", "ratio"], lines)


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
    for race in sys.argv[1:] or ["tables", "others", "arcs"]:
        {"tables": race_on_tables, "others": race_on_others, "arcs": race_on_arcs}[race]()
