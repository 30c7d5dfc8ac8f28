"""Broken, unsupported and oversized files get a message with the file, the line and the cause."""

import gc
import gzip
import tracemalloc

import pytest

import posteriori as po
from posteriori.formats import files
from tests.formats.samples import BIF, DEMOS, edited, opened

FAULTS = [
    (".bif", "0.25, 0.75", "0.25, 0.55", 21, "p='on', q='mid' must sum to 1"),
    (".bif", "0.25, 0.75", "-0.25, 0.75", 21, "holds -0.25"),
    (".bif", "0.25, 0.75", "nan, 0.75", 21, "holds nan"),
    (".bif", "0.25, 0.75", "0.25, O.75", 26, "in place of 'O.75'"),
    (".bif", "0.25, 0.75", "0,25, 0,75", 26, "needs 2 numbers, but has 4"),
    (".bif", "(on, mid)", "(on, mud)", 26, "Did you mean 'mid'?"),
    (".bif", "(on, mid)", "(on, lo)", 26, "given twice"),
    (".bif", "  (on, mid) 0.25, 0.75;\n", "", 21, "q='mid' is missing"),
    (".bif", "0.95;", "0.95", 27, "';' is missing"),
    (".bif", "(on, hi)", "property a\n(on, hi)", 27, "no further row"),
    (".bif", "(off, lo)", "property function max; (off, lo)", 22, "not supported"),
    (".bif", "[ 3 ]", "[ 4 ]", 10, "3 states, not 4"),
    (".bif", "lo, mid, hi", "lo, lo, hi", 9, "listed twice"),
    (".bif", "variable y", "variable q", 12, "on line 9 too"),
    (".bif", "y | p, q", "y | p, r", 21, "'r' is not declared"),
    (".bif", "y | p, q", "y | p, p", 21, "a parent twice"),
    (".bif", "y | p, q )", 'y | p, "q"', 21, "one variable and its parents"),
    (".bif", "( q )", "( p )", 18, "a table on line 15 too"),
    (".bif", "( p ) {\n  table", "( p | y ) {\n  default", 21, "cycle"),
    (".bif", '"Power"', '"Power', 6, "never ends"),
    (".bif", "discrete [ 3 ] { lo, mid, hi }", "continuous", 9, "continuous node 'q'"),
    (".bif", "label = ", "posteriori = ", 4, "damaged"),
    (".dsc", "(1, 2)", "(2, 2)", 25, "no state '2'"),
    (".dsc", "(0, 0)", "function : max; (0, 0)", 20, "not supported"),
    (".net", "0.2 0.3 0.5", "0.5 0.5", 6, "needs 3 numbers, but has 2"),
    (".net", "(0.2 0.3 0.5)", "(0.2 0.3 0.5); data = (1 0 0)", 6, "on line 6 too"),
    (".bif", "probability ( p ) {\n  table 0.7, 0.3;\n}", "", 4, "'p' has no table"),
    (".dne", "(0.2, 0.3, 0.5)", "(#3)", 11, "'#3' is no state of 'q'"),
    (".net", "data = (0.7 0.3)", "model_data = (Binomial (1, 0.3))", 5, "equation node 'p'"),
    (".net", "y | p q", "y p q", 7, "one variable and its parents"),
    (".net", "discrete node y", "continuous node y", 7, "Expected 'normal"),
    (".net", "node q", "continuous node q", 7, "cannot have the parent 'q'"),
    (".net", "discrete node y", "utility y", 7, "needs 6 numbers, but has 12"),
    (".net", "discrete node y", "temporal y : r", 4, "'y' is a clone of 'r', which is no node"),
    (".net", "discrete node y", "instance y : C (a = p)", 4, "class instance 'y'"),
    (".net", "discrete node y", "instance y : C (a = p; b = q)", 4, "class instance 'y'"),
    (".dne", "q { kind = NATURE", "q { kind = DISCONNECTED", 11, "disconnected node 'q'"),
    (".dne", "q { kind = NATURE", "q { kind = CONSTANT", 14, "'q' is not declared as a variable"),
    (".dne", "states = (lo, mid, hi)", "discrete = FALSE", 11, "continuous node 'q'"),
    (".dne", "probs = (0.2, 0.3, 0.5)", 'equation = "q () = lo"', 11, "equation node 'q'"),
    (".dne", "(p, q);", "(p, q); delays = (0, 1);", 12, "temporal arc 'y'"),
    (".dne", "(0.2, 0.3, 0.5)", "(@undef, 0.3, 0.5)", 11, "'@undef'"),
    (".dne", "(0.2, 0.3, 0.5)", "(0.9, 0.3)", 11, "must sum to 1"),
    (".dne", "yes); parents", "yes) parents", 13, "Expected 'name = value;'"),
    (".dne", "node y", "nod y", 12, "Expected 'node'"),
    (".xmlbif", '"nature"', '"utility"', 11, "cannot have the parent 'p'"),
    (".xmlbif", "DEFINITION", "PROBABILITY", 9, "order of its rows is unknown"),
    (".xmlbif", "<FOR>q</FOR>", "", 10, "lacks its <for>"),
    (".xmlbif", "q</FOR>", "q</FOR><DEFAULT/>", 10, "<default> is not supported"),
    (".xmlbif", "q</FOR>", "q</GIVEN>", 10, "mismatched tag"),
    (".xmlbif", "<BIF", '<!DOCTYPE BIF [<!ENTITY a "aa">]><BIF', 2, "entity 'a'"),
    (".xmlbif", "<BIF", '<!DOCTYPE BIF [<!ENTITY a SYSTEM "absent">]><BIF', 2, "entity 'a'"),
    (".xmlbif", "Demo", "&a;", 4, "undefined entity"),
    (".xdsl", "</nodes>", '<a id="d"/>\n<b id="u"/></nodes>', 9, "a node 'd'; b node 'u'"),
    (".xdsl", "</nodes>", '<noisyadder id="n"/></nodes>', 9, "noisyadder node 'n'"),
    (".xdsl", "</nodes>", '</nodes><dynamic><cpt id="y"/></dynamic>', 9, "temporal arc 'y'"),
    (".xdsl", "<genie", '<genie app="aGrUM 3.10.0"', 7, "rows of 'y' is unknown"),
    (".xdsl", "<nodes>", "<nodes>" + "<a>" * 200, 3, "nest more than 100"),
    (".dne", "visual V1 { node", "a {" * 200, 4, "nest more than 100"),
]


@pytest.mark.parametrize(
    ("ending", "old", "new", "line", "cause"), FAULTS, ids=lambda x: str(x)[:20]
)
def test_a_fault_is_named_with_its_line(tmp_path, ending, old, new, line, cause):
    with pytest.raises(po.ModelError) as caught:
        opened(tmp_path, ending, edited(DEMOS[ending], (old, new), ("\n", "\r\n")))
    assert f"model{ending}, line {line}: " in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize("ending", DEMOS)
def test_a_file_cut_anywhere_is_refused(tmp_path, ending):
    text = DEMOS[ending].rstrip(";\n")
    for length in range(0, len(text), 3):
        if ending == ".net" and "node" in text[:length] and text[:length].rstrip().endswith("}"):
            with pytest.warns(po.FormatWarning) as caught:  # Hugin needs no potential
                opened(tmp_path, ending, text[:length])
            assert "cut short" in str(caught[0].message)
            continue
        with pytest.raises(po.ModelError, match=r"line \d+"):
            opened(tmp_path, ending, text[:length])


def test_a_cut_gzip_file_is_refused(tmp_path):
    with pytest.raises(po.ModelError, match=r"model\.bif\.gz: It cannot be unzipped"):
        opened(tmp_path, ".bif.gz", gzip.compress(BIF.encode())[:-9])


def refusal_and_peak(path):
    tracemalloc.start()
    try:
        with pytest.raises(po.ModelError) as caught:
            po.read(path)
        return str(caught.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_file_that_unzips_past_the_limit_is_refused_in_little_memory(tmp_path):
    path = tmp_path / "a.bif.gz"
    path.write_bytes(gzip.compress(b" " * 2**22) * (files.MOST_BYTES // 2**22 + 1))
    message, peak = refusal_and_peak(path)
    assert "more than 268,435,456 bytes" in message
    assert peak < 2**25


def test_default_rows_cannot_claim_more_than_the_limit(tmp_path):
    parents = " ".join(f"v{i}" for i in range(24))
    text = "".join(
        f"variable v{i} {{ type discrete [2] {{ a, b }}; }}"
        f"probability (v{i} | {parents if i >= 24 else ''}) {{ default 0.5 0.5; }}\n"
        for i in range(30)
    )
    (path := tmp_path / "a.bif").write_text(text)
    message, peak = refusal_and_peak(path)
    assert "line 26: With 'v25', the tables pass 67,108,864 entries" in message
    assert peak < 2**25


@pytest.mark.parametrize(("ending", "part"), [(".net", "{}"), (".xdsl", "<a/>")])
def test_too_many_parts_are_refused(tmp_path, ending, part):
    with pytest.raises(po.ModelError, match="more than 4,194,304"):
        opened(tmp_path, ending, part * (2**22 + 1))


def test_an_unknown_ending_lists_the_known_ones(tmp_path):
    with pytest.raises(po.ModelError, match=r"model\.txt: .*'\.dne'"):
        opened(tmp_path, ".txt", "")


@pytest.mark.parametrize(("ending", "text"), [(".neta", ".dne"), (".HKB", ".net")])
def test_a_binary_format_is_sent_back_to_its_program(tmp_path, ending, text):
    with pytest.raises(po.ModelError, match=f"Save it as {text}"):
        opened(tmp_path, ending, b"\0\x01\xff")


def test_garbage_collection_is_on_again_after_a_refusal(tmp_path):
    with pytest.raises(po.ModelError):
        opened(tmp_path, ".bif", "{")
    assert gc.isenabled()
