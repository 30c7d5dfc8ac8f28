"""A small file for each trap in each format."""

import itertools
from contextlib import nullcontext

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.app import main
from posteriori.formats.probability import Probabilities
from tests.formats.samples import BIF, DEMOS, DNE, DSC, NET, XDSL, XMLBIF, Y, edited, opened

ROWS = BIF[BIF.index("  (off, lo)") : -2]
CHILD_SLOWEST = "0.9 0.8 0.7 0.6 0.25 0.05 0.1 0.2 0.3 0.4 0.75 0.95"
CHILD_FASTEST = "0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95"
NESTED = DNE[DNE.index("(((0.9") : DNE.index("));\n};\n};") + 2]
OLD_XMLBIF = [
    ('<?xml version="1.0"?>', '<?XML VERSION="1.0"?>'),
    (' VERSION="0.3"', ""),
    ("OUTCOME", "VALUE"),
    ("DEFINITION", "PROBABILITY"),
    (CHILD_FASTEST, CHILD_SLOWEST),
]
OLD_AGRUM = """net { software = "aGrUM 0.17.2"; }
node p { states = (off on ); }
node q { states = (lo mid hi ); }
node y { states = (no yes ); }
potential (p) { data = (0.7 0.3); }
potential (q) { data = (0.2 0.3 0.5); }
potential ( y | p   q   ) {
   data =
   ((( 0.9 0.1)   % p=off   q=lo
   ( 0.6 0.4))   % p=on   q=lo
   (( 0.8 0.2)   % p=off   q=mid
   ( 0.25 0.75))   % p=on   q=mid
   (( 0.7 0.3)   % p=off   q=hi
   ( 0.05 0.95)));   % p=on   q=hi
}"""

SAME_NETWORK = {
    "bif table": (".bif", BIF, (ROWS, f"table {CHILD_SLOWEST};")),
    "bif no bar": (".bif", BIF, ("y | p, q", '"y" "p" "q"'), (ROWS, f"table {CHILD_SLOWEST};")),
    "bif rows shuffled": (".bif", BIF, (ROWS, "\n".join(sorted(ROWS.splitlines())))),
    "bif default last": (".bif", BIF, ("(on, hi)", "default")),
    "bif default first": (".bif", BIF, ("(off, lo)", "default")),
    "bif default prior": (".bif", BIF, ("table", "default")),
    "bif no commas": (".bif", BIF, (",", " ")),
    "bif no spaces": (".bif", BIF, (", ", ","), (" {", "{"), (" [ 2 ]", "[2]"), (" ( ", "(")),
    "bif quotes": (".bif", BIF, ("off", '"off"'), ("variable q", 'variable"q"')),
    "bif comments": (".bif", BIF, (";\n", '; // } " \n'), ("0.25,", "0.25 /* ;\n} */,")),
    "bif enclosed": (".bif", BIF + "}", ('demo";\n}', 'demo";')),
    "bif capitals": (".bif", BIF, ("variable", "Variable"), ("table", "TABLE")),
    "bif exponents": (".bif", BIF, ("0.05", "5.0E-2"), ("0.25", ".25")),
    "bif properties": (
        ".bif",
        BIF,
        ("  (on, lo)", '  property note = "a;}";\n  (on, lo)'),
        ("hi };", "hi };\n property at = http://example.org/a; property set = {1, 2};"),
    ),
    "bif that is xml": (".bif", XMLBIF),
    "dsc default": (".dsc", DSC, ("(1, 1) :", "default:")),
    "dsc msbn": (
        ".dsc",
        DSC,
        ('"Demo"', '"Demo" { version = 1; }\nproperties { type note = string; }'),
        ("belief network", "trouble network"),
        ("node q {", "service { cost: fix = 4; }\nnode q { label: fixobs;"),
        ("node y", "partitions { node y { level 0 parent p, level 1 state 0 } }\nnode y"),
        ("] = {", "] choice of {"),
        (") :", "):"),
    ),
    "net flat": (".net", NET, ("(((", "("), (") (", " "), ("))  %", " %"), (" ((0.6", " 0.6")),
    "net class": (".oobn", NET + "}", ("net {", "class c { inputs = ();"), ('demo"; }', 'demo";')),
    "net percent": (".net", NET, ('"Power"', '"5% {of\nit};"'), ("% off", '% "off')),
    "net model and data": (".net", NET, ("(p) {", "(p) { model_data = (if (1 == 1, 0, 1));")),
    "net old agrum": (".net", OLD_AGRUM),
    "dne flat": (".dne", DNE, (NESTED, f"({CHILD_FASTEST.replace(' ', ', ')})")),
    "dne short rows": (".dne", DNE, (NESTED, "(((0.9), (0.8), (0.7)), ((0.6), (0.25), (0.05)))")),
    "dne finding": (".dnet", DNE, ("parents = ();", "evidence = on; belief = (0, 1);")),
    "dne constant": (".dne", DNE, ("node y", "node T { kind = CONSTANT; value = 1; };\nnode y")),
    "dne classes": (
        ".dne",
        DNE,
        ("node y", "define node A { states = (no, yes); parents = (); };\nnode y (A)"),
        ("states = (no, yes); parents = (p", "parents = (p"),
    ),
    "xmlbif bare network": (".xml", XMLBIF, ('<BIF VERSION="0.3">', ""), ("</BIF>", "")),
    "xmlbif doctype": (".xml", XMLBIF, ("<BIF", "<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]><BIF")),
    "xmlbif outer dtd": (".xml", XMLBIF, ("<BIF", '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF')),
    "xmlbif namespace": (".bifxml", XMLBIF, ("<BIF", '<BIF xmlns="urn:example"')),
    "xmlbif finding": (".xml", XMLBIF, ("<NAME>y</NAME>", "<NAME> y </NAME><OBS>no</OBS>")),
    "xmlbif javabayes": (".xml", XMLBIF, *OLD_XMLBIF),
    "xdsl agrum": (
        ".xdsl",
        XDSL,
        ("<genie", '<genie app="aGrUM 3.3.1"'),
        (CHILD_FASTEST, "0.9 0.1 0.6 0.4 0.8 0.2 0.25 0.75 0.7 0.3 0.05 0.95"),
    ),
    "xdsl same titles": (".xdsl", XDSL, ("<sub", '<node id="q"><name>Power</name></node><sub')),
}


@pytest.mark.parametrize("case", [*DEMOS, *SAME_NETWORK])
def test_each_spelling_gives_the_same_network(tmp_path, case):
    ending, text, *changes = SAME_NETWORK.get(case) or (case, DEMOS[case])
    net = opened(tmp_path, ending, edited(text, *changes))
    assert dict(net.variables) == {"p": ("off", "on"), "q": ("lo", "mid", "hi"), "y": ("no", "yes")}
    assert net.nodes["y"].parents == ("p", "q")
    assert net.nodes["y"].rows.tolist() == Y.tolist()
    assert not net.nodes["y"].rows.flags.writeable
    assert net.nodes["q"].rows.tolist() == [0.2, 0.3, 0.5]


@pytest.mark.parametrize("ending", DEMOS)
def test_titles_and_positions_are_kept(tmp_path, ending):
    net = opened(tmp_path, ending, DEMOS[ending])
    assert (net.title, net.nodes["p"].title, net.nodes["p"].position) == ("Demo", "Power", (10, 20))
    assert net.description == ("" if ending in (".dsc", ".xmlbif") else "A demo")


@pytest.mark.parametrize("label", [">=7.5", "Asy/Patch", "12+", "very low", "(0.5_1.2]", "a:b"])
def test_bif_labels_need_no_quotes(tmp_path, label):
    for text in BIF, edited(BIF, ("(on, hi)", "default")):
        net = opened(tmp_path, ".bif", edited(text, ("mid", label)))
        assert net.variables["q"] == ("lo", label, "hi")
        assert net.nodes["y"].rows.tolist() == Y.tolist()


def test_the_short_cut_for_rows_agrees_with_the_general_reader(tmp_path, monkeypatch):
    rng, texts = np.random.default_rng(0), []
    for _ in range(40):
        sizes = rng.integers(1, 6, rng.integers(1, 5))
        states = [rng.permutation(size).astype(str).tolist() for size in sizes]
        text = ""
        for i, own in enumerate(states):
            keys = list(itertools.product(*states[:i]))
            if rng.random() < 0.5:
                keys = [key[::-1] for key in itertools.product(*states[:i][::-1])]
            pool = rng.dirichlet(np.ones(len(own)), 9).tolist()
            comma, pad = [(", ", ""), (", ", " "), (",", "")][rng.integers(3)]
            starts = [f"({pad}{comma.join(key)}{pad})" if key else "table" for key in keys]
            rows = "".join(f"\n{start} {str(pool[rng.integers(9)])[1:-1]};" for start in starts)
            text += f"variable v{i} {{ type discrete [{len(own)}] {{ {', '.join(own)} }}; }}"
            text += f"probability (v{i} | {' '.join(f'v{p}' for p in range(i))}) {{{rows}}}"
        texts.append(text)

    def tables():
        nets = [opened(tmp_path, ".bif", text) for text in texts]
        return [node.rows.tolist() for net in nets for node in net.nodes.values()]

    with monkeypatch.context() as patch:
        patch.setattr("posteriori.formats.probability._any_rows", None)
        quick = tables()
        patch.setattr("posteriori.formats.probability._STRETCH", 200)
        assert quick == tables()
    monkeypatch.setattr(Probabilities, "_usual_rows", lambda *_: None)
    assert quick == tables()


def test_equal_rows_under_parents_whose_states_differ_in_order(tmp_path):
    text = "".join(
        f"""variable a{i} {{ type discrete [2] {{ {states} }}; }}
        variable b{i} {{ type discrete [2] {{ u, v }}; }}
        probability (a{i}) {{ table 0.5, 0.5; }}
        probability (b{i} | a{i}) {{ (x) 1, 0; (y) 0, 1; }}"""
        for i, states in enumerate(["x, y", "y, x"])
    )
    nodes = opened(tmp_path, ".bif", text).nodes
    assert nodes["b0"].rows.tolist() == nodes["b1"].rows[::-1].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('states = ("" ""); subtype = boolean;', ("false", "true")),
        ('states = ("" ""); subtype = number; state_values = (5 7);', ("5", "7")),
        ("subtype = interval; state_values = (0 1 infinity);", ("0 to 1", "1 to infinity")),
        (r'states = ("a ""say \"b\"");', ("a ", 'say "b"')),
    ],
)
def test_net_states(tmp_path, fields, states):
    text = edited(NET, ('states = ("off" "on");', fields))
    assert opened(tmp_path, ".net", text).variables["p"] == states


def test_net_experience_is_strength_only_where_every_row_has_some(tmp_path):
    for counts, strength in ("((1 2 3) (4 5 6))", [[1, 2, 3], [4, 5, 6]]), ("(0 1 1 1 1 1)", None):
        node = opened(tmp_path, ".net", NET[:-2] + f"experience = {counts}; }}").nodes["y"]
        assert node.rows.tolist() == Y.tolist()
        assert (node.strength is None) if strength is None else node.strength.tolist() == strength


@pytest.mark.parametrize(
    ("fields", "states", "results"),
    [
        ("states = (a, b); levels = (1, 0);", ("a", "b"), "b, #0"),
        ("levels = (5, -1);", ("5", "-1"), "-1.0, 5"),
        ('statetitles = ("A b", "C");', ("A b", "C"), "#1, #0"),
        ('statetitles = (, "C");', ("0", "C"), "#1, #0"),
        ('statetitles = ("A, b", );', ("A, b", "1"), "#1, #0"),
        ('statetitles = ("", "C"); levels = (5, 6);', ("5", "C"), "6, 5"),
        ('statetitles = ("A", "B", ); numstates = 2;', ("A", "B"), "#1, #0"),
        ("numstates = 2;", ("0", "1"), "#1, #0"),
        ("discrete = FALSE; levels = (0, 1, 3);", ("0 to 1", "1 to 3"), "1, 0.5"),
        ("discrete = FALSE; levels = (0, 1, 3);", ("0 to 1", "1 to 3"), "3, 0"),
        ("discrete = FALSE; levels = (3, 1, 0);", ("3 to 1", "1 to 0"), "0.5, 2"),
    ],
)
def test_dne_levels_and_deterministic_nodes(tmp_path, fields, states, results):
    node = f"node d {{ {fields} parents = (p); functable = ({results}); }};"
    net = opened(tmp_path, ".dne", edited(DNE, ("node y", node + "node y")))
    assert net.variables["d"] == states
    assert net.nodes["d"].rows.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("ending", "table", "name", "parents"),
    [
        (".net", "data = (0.7 0.3);", "p", ()),
        (".net", "potential (p) { data = (0.7 0.3); }", "p", ()),
        (".net", NET[NET.index("data = (((") : -2], "y", ("p", "q")),
        (".dne", "probs = (0.7, 0.3);", "p", ()),
        (".dne", DNE[DNE.index("probs = (((") : -6], "y", ("p", "q")),
    ],
    ids=lambda text: str(text)[:20],
)
def test_a_missing_table_is_uniform_and_can_be_learnt(tmp_path, ending, table, name, parents):
    with pytest.warns(po.FormatWarning) as caught:
        net = opened(tmp_path, ending, edited(DEMOS[ending], (table, "")))
    assert f"no table for {name!r}" in str(caught[-1].message)
    assert net.nodes[name].parents == parents
    assert (net.nodes[name].rows == 0.5).all()
    (data := tmp_path / "d.csv").write_text("p,q,y\n" + "on,lo,yes\n" * 9)
    structure, learnt = tmp_path / f"model{ending}", tmp_path / "m.json"
    assert main(["learn", str(data), str(learnt), "--structure", str(structure)]) == 0
    assert po.read(learnt).given({"q": "lo"})["y"]["yes"] > 0.8


@pytest.mark.parametrize(
    ("table", "second_row"),
    [
        ("probs = (#2, #0)", [1, 0, 0]),
        ("probs = ((#2), (0.1, 0.2))", [0.1, 0.2, 0.7]),
        ("probs = (#2, 0.5, @imposs, 0.5)", [0.5, 0, 0.5]),
        ("probs = (0, 0, 1, @imposs, @imposs, @imposs)", None),
        ("probs = ((0, 0, 1), (@imposs))", None),
        ("probs = ((0, 0, 1), (@undef, @undef, @undef))", None),
        ("functable = (c, @imposs)", None),
    ],
)
def test_dne_rows_that_are_certain_or_impossible(tmp_path, table, second_row):
    text = edited(
        DNE, ("node y", f"node d {{ states = (a, b, c); parents = (p); {table}; }}; node y")
    )
    with nullcontext() if second_row else pytest.warns(po.FormatWarning, match="'d' are marked"):
        rows = opened(tmp_path, ".dne", text).nodes["d"].rows
    np.testing.assert_allclose(rows, [[0, 0, 1], second_row or [1 / 3] * 3], atol=1e-15)


def test_dne_table_that_is_out_of_date_is_named(tmp_path):
    text = edited(DNE, ("(p, q);", '(p, q); equation = "p (y | p, q) = 0.5"; EqnDirty = TRUE;'))
    with pytest.warns(po.FormatWarning, match="'y' as out of date"):
        assert opened(tmp_path, ".dne", text).nodes["y"].rows.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "states",
    [("(0, 18]", "(18, 65]", "over 65"), ("[0,1)", "[1,2)", "[2,3]"), ("a (b, c)", "d", "e")],
)
def test_bif_labels_may_hold_commas_between_brackets(tmp_path, states):
    text = edited(BIF, *zip([" lo", " mid", " hi"], [f" {s}" for s in states], strict=True))
    for text_form in text, text.replace("  (on, ", "(on,"):  # the second is read row by row
        net = opened(tmp_path, ".bif", text_form)
        assert net.variables["q"] == states
        assert net.nodes["y"].rows.tolist() == Y.tolist()


def test_dne_strings_continue_over_lines(tmp_path):
    text = edited(DNE, ("A demo", 'One \\\n\ttwo\\n\\\n\t\\|  \\"three\\"'))
    assert opened(tmp_path, ".dne", text).description == 'One two\n  "three"'


def with_xdsl_node(folder, tag, body):
    node = f'<{tag} id="z"><state id="bad"/><state id="fine"/>{body}</{tag}></nodes>'
    return opened(folder, ".xdsl", edited(XDSL, ("</nodes>", node)))


def test_xdsl_deterministic_node(tmp_path):
    body = "<parents>p q</parents><resultingstates>bad bad fine fine fine bad</resultingstates>"
    rows = with_xdsl_node(tmp_path, "deterministic", body).nodes["z"].rows
    assert rows[..., 0].tolist() == [[1, 1, 0], [0, 0, 1]]


def test_xdsl_strengths_list_the_state_of_each_row_and_the_leak_is_last(tmp_path):
    body = """<parents>q p</parents><strengths>1 2 0 1 0</strengths>
        <parameters>0.8 0.2 0.4 0.6 0 1  0.5 0.5 0 1  0.1 0.9</parameters>"""
    net = with_xdsl_node(tmp_path, "noisymax", body)
    assert isinstance(net.nodes["z"], po.NoisyMax)
    for q, spared in ("lo", 1), ("mid", 0.2), ("hi", 0.6):
        assert net.given({"q": q, "p": "on"})["z"]["fine"] == pytest.approx(spared * 0.5 * 0.9)


@pytest.mark.parametrize("ending", DEMOS)
@pytest.mark.parametrize(
    ("label", "encoding", "line_end"),
    [
        ("はい", "utf-8", "\r\n"),
        ("はい", "utf-8-sig", "\r"),
        ("はい", "utf-16", "\r\n"),
        ("はい表", "cp932", "\r\n"),  # the second byte of the last is a backslash
        ("état", "latin-1", "\n"),
        ("Œdème€", "cp1252", "\n"),
    ],
)
def test_encodings_and_line_ends(tmp_path, ending, label, encoding, line_end):
    data = edited(DEMOS[ending], ("yes", label), ("\n", line_end)).encode(encoding)
    assert opened(tmp_path, ending, data).variables["y"] == ("no", label)


def test_another_encoding_is_declared_or_given(tmp_path):
    declared = edited(XDSL, ("yes", "да"), ("ISO-8859-1", "windows-1251")).encode("cp1251")
    assert opened(tmp_path, ".xdsl", declared).variables["y"] == ("no", "да")
    silent = edited(NET, ("yes", "да")).encode("cp1251")
    assert opened(tmp_path, ".net", silent, encoding="cp1251").variables["y"] == ("no", "да")
