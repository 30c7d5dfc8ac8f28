"""Feeds damaged files to a reader, which may answer only with a model or a ModelError.

python -m tests.formats.fuzz .bif --seconds 600
"""

import argparse
import faulthandler
import gzip
import random
import re
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import posteriori as po
from tests.conftest import SHARED
from tests.formats import samples
from tests.formats.samples import DEMOS, awkward_network, oil, plant, write_quietly

HANG_SECONDS = 10
SPLINTERS = """
    { } ( ) [ ] ; , | = : " \\ % // /* */ < > </ /> & &#0; &x; ]]> <!-- <![CDATA[ @undef
    @imposs
    0 1 -1 0.5 1e999 -1e999 1e308 1e-999 nan inf 99999999999 1_0 ٣ ² #1 null true [] {} 日本
    default table property variable node net class potential data experience instance define
    levels=(0,1,2); functable=(1); numstates=3; discrete=FALSE; delays=(1); subtype=interval;
    decision utility continuous normal If * + - ? infinity kind=UTILITY; kind=DECISION;
""".split()  # noqa: SIM905
SPLINTERS += ["\0", "\n", "\r", " ", "\u2028", "\x85", "9" * 5000, "(" * 200, "{" * 200, "[" * 2000]
MORE_SEEDS = {
    ".dne": [
        """bnet N { define node A { kind = NATURE; discrete = FALSE; };
        node a (A) { levels = (0, 1, INFINITY); probs = (0.25); };
        node b (A) { levels = (3, 2, 0); parents = (a); functable = (2.5, #1); };
        node c { numstates = 2; parents = (b); probs = ((0.1), (0.2, 0.8)); }; };""",
        samples.DNE_DIAGRAM,
    ],
    ".xdsl": [samples.MAU, samples.EQUATIONS, samples.WITH_INTERVALS, samples.PLATE],
    ".net": [samples.CLONES],
}


def seeds(ending, folder, public=False):
    """Sound files to start from."""
    found = [text.encode() for text in [DEMOS.get(ending), *MORE_SEEDS.get(ending, [])] if text]
    noisy = po.NoisyMax(["x", "y"], {"a": {0: [0.5, 0.5]}}, [0.1, 0.9], descending=True)
    learnt = po.Network({"a": po.Table([0, 1, 2], [0.5, 0.3, 0.2], strength=4), "b": noisy})
    networks = [] if ending in (".dne", ".dsc") else [learnt, *map(awkward_network, range(4))]
    networks += [oil()] * (ending in (".net", ".xdsl", ".xmlbif", ".json"))
    networks += [plant()] * (ending in (".net", ".xdsl", ".json"))
    if ending == ".pgmpy.json":
        networks = [po.Network({"a": po.Gaussian(1, 2), "b": po.Gaussian(0, 1, {"a": -0.5})})]
    found += [write_quietly(net, folder / f"seed{ending}").read_bytes() for net in networks]
    if public:
        paths = sorted(SHARED.glob(f"networks/{ending[1:]}/*"))
        found += [path.read_bytes() for path in paths if 200 < path.stat().st_size < 16_000]
    return found


def damaged(data, rng):
    """The file with a few tokens lost, doubled, swapped or replaced, and maybe cut or zipped."""
    tokens = re.findall(rb"[\w.]+|\s+|.", data, re.DOTALL)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        at, other = rng.randrange(len(tokens) + 1), rng.randrange(len(tokens) + 1)
        span = rng.choice([1, 1, 2, 5, 30])
        new = [
            [],
            [rng.choice(SPLINTERS).encode()],
            [rng.choice(SPLINTERS).encode()],
            tokens[other : other + span],
            tokens[at : at + span] * rng.choice([2, 3, 70]),
            [rng.randbytes(1)],
        ]
        tokens[at : at + rng.choice([0, 1, span])] = rng.choice(new)
    data = b"".join(tokens)
    if rng.random() < 0.03:
        data = bytearray(gzip.compress(data, 1, mtime=0))
        data[rng.randrange(len(data))] ^= rng.choice([0, 1, 128])
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.05 else data


def trials(ending, folder, seed, public=False):
    """Read one damaged file after another, and yield whether each opened."""
    rng, sound = random.Random(seed), seeds(ending, folder, public)
    path = folder / f"damaged{ending}"
    while True:
        path.write_bytes(damaged(rng.choice(sound), rng))
        try:
            with warnings.catch_warnings(action="error"):
                warnings.simplefilter("ignore", po.FormatWarning)
                po.read(path)
        except po.ModelError:
            yield False
        else:
            yield True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ending")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=time.time_ns())
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp())
    print(f"{options.ending}, seed {options.seed}; a failing file stays in {folder}", flush=True)
    end, outcomes = time.perf_counter() + options.seconds, []
    for outcome in trials(options.ending, folder, options.seed, public=True):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        outcomes.append(outcome)
        if time.perf_counter() > end:
            break
    faulthandler.cancel_dump_traceback_later()
    print(f"{options.ending}: {len(outcomes)} files in {options.seconds} s, {sum(outcomes)} opened")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
