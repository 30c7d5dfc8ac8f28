"""One small network in every format, and random networks with awkward names."""

import math
import warnings

import numpy as np

import posteriori as po
from posteriori.formats.export import FormatWarning

# P(y given p, q), whose rows all differ, so that a wrong order of axes shows.
Y = np.array([[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.6, 0.4], [0.25, 0.75], [0.05, 0.95]]])

BIF = """network "Demo" {
  property description = "A demo";
}
variable p {
  type discrete [ 2 ] { off, on };
  property label = "Power";
  property position = (10, 20);
}
variable q {
  type discrete [ 3 ] { lo, mid, hi };
}
variable y {
  type discrete [ 2 ] { no, yes };
}
probability ( p ) {
  table 0.7, 0.3;
}
probability ( q ) {
  table 0.2, 0.3, 0.5;
}
probability ( y | p, q ) {
  (off, lo) 0.9, 0.1;
  (off, mid) 0.8, 0.2;
  (off, hi) 0.7, 0.3;
  (on, lo) 0.6, 0.4;
  (on, mid) 0.25, 0.75;
  (on, hi) 0.05, 0.95;
}
"""

DSC = """belief network "Demo"
node p {
  name : "Power";
  type : discrete [ 2 ] = { "off", "on" };
  position : (10, 20);
}
node q {
  type : discrete [ 3 ] = { "lo", "mid", "hi" };
}
node y {
  type : discrete [ 2 ] = { "no", "yes" };
}
probability ( p ) {
  0.7, 0.3;
}
probability ( q ) {
  0.2, 0.3, 0.5;
}
probability ( y | p, q ) {
  (0, 0) : 0.9, 0.1;
  (1, 0) : 0.6, 0.4;
  (0, 1) : 0.8, 0.2;
  (1, 1) : 0.25, 0.75;
  (0, 2) : 0.7, 0.3;
  (1, 2) : 0.05, 0.95;
}
"""

NET = """net { label = "Demo"; HR_Desc = "A demo"; }
node p { label = "Power"; position = (10 20); states = ("off" "on"); }
node q { states = ("lo" "mid" "hi"); }
discrete node y { states = ("no" "yes"); }
potential (p) { data = (0.7 0.3); }
potential (q |) { data = (0.2 0.3 0.5); }
potential (y | p q)
{
  data = (((0.9 0.1) (0.8 0.2) (0.7 0.3))  % off
          ((0.6 0.4) (0.25 0.75) (0.05 0.95)));  % on
}
"""

DNE = """// ~->[DNET-1]->~
bnet Demo {
comment = "A demo";
visual V1 { nodefont = font {shape= "Arial"; size= 9;}; };
node p {
  kind = NATURE; discrete = TRUE; states = (off, on); parents = ();
  probs = (0.7, 0.3);
  title = "Power";
  visual V1 { center = (10, 20); };
};
node q { kind = NATURE; states = (lo, mid, hi); probs = (0.2, 0.3, 0.5); };
node y {
  kind = NATURE; discrete = TRUE; states = (no, yes); parents = (p, q);
  probs = (((0.9, 0.1), (0.8, 0.2), (0.7, 0.3)),  // off
           ((0.6, 0.4), (0.25, 0.75), (0.05, 0.95)));
};
};
"""

XMLBIF = """<?xml version="1.0"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>Demo</NAME>
<VARIABLE TYPE="nature"><NAME>p</NAME><OUTCOME>off</OUTCOME><OUTCOME>on</OUTCOME>
  <PROPERTY>label = Power</PROPERTY><PROPERTY>position = (10, 20)</PROPERTY></VARIABLE>
<VARIABLE><NAME>q</NAME><OUTCOME>lo</OUTCOME><OUTCOME>mid</OUTCOME><OUTCOME>hi</OUTCOME></VARIABLE>
<VARIABLE><NAME>y</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>p</FOR><TABLE>0.7 0.3</TABLE></DEFINITION>
<DEFINITION><FOR>q</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>y</FOR><GIVEN>p</GIVEN><GIVEN>q</GIVEN>
  <TABLE>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95</TABLE></DEFINITION>
</NETWORK>
</BIF>
"""

XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="Network1">
<nodes>
<cpt id="p"><state id="off"/><state id="on"/><probabilities>0.7 0.3</probabilities></cpt>
<cpt id="q"><state id="lo"/><state id="mid"/><state id="hi"/>
  <probabilities>0.2 0.3 0.5</probabilities></cpt>
<cpt id="y"><state id="no"/><state id="yes"/><parents>p q</parents>
  <probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95</probabilities></cpt>
</nodes>
<extensions><genie name="Demo"><comment>A demo</comment>
<submodel id="inner"><name>Inner</name>
  <node id="p"><name>Power</name><position>0 10 20 30</position></node>
</submodel>
</genie></extensions>
</smile>
"""

DEMOS = {".bif": BIF, ".dsc": DSC, ".net": NET, ".dne": DNE, ".xmlbif": XMLBIF, ".xdsl": XDSL}
WRITTEN = [".bif", ".xmlbif", ".net", ".xdsl"]

AWKWARD = [
    *["sore throat", "sore_throat", "a=b", ">=7.5", "<7.5", "Asy/Patch", "(0,5]", "-1", "1", "1.0"],
    *['say "hi"', "it's", "back\\slash", "end\\", "\\n", "two\nlines", "\r", "tab\t", " padded "],
    *["a;b", "{x}", "a|b", "50%", "// no", "/* c */", "<&>", "]]>", "&amp;", "\x00", "\x1b[2J"],
    *["風邪", "はい", "いいえ", "état", "Ω", "🎲", "x²", "\u2028", "\ud800", "True", "v", "s_1"],
    *["table", "default", "network", "node", "data", "potential", "unknown", "property", "yes"],
    *["Sepal.Length", "a-b", "<5%", "this node v is root", "lymph_node", " ", "a)", "}", "NA"],
    *["states = (a)", "potential (v)", "variable v", "type discrete", "probability (v", "http://x"],
]


PLATE = """<smile version="1.0" id="Plate"><nodes>
<cpt id="site"><state id="dry"/><state id="wet"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="rain" dynamic="plate"><state id="yes"/><state id="no"/><parents>site</parents>
  <probabilities>0.1 0.9 0.6 0.4</probabilities></cpt>
<cpt id="mud" dynamic="plate"><state id="a"/><state id="b"/><state id="c"/><parents>rain</parents>
  <probabilities>0.1 0.2 0.7 0.5 0.3 0.2</probabilities></cpt>
</nodes><dynamic numslices="5">
<cpt id="rain" order="1"><parents>mud</parents>
  <probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.8 0.2</probabilities></cpt>
</dynamic></smile>"""

CLONES = """class clones {
temporal old_a : a { }
node a { states = ("x" "y"); }
node b { states = ("x" "y" "z"); }
temporal old_b : b { }
potential (old_a) { data = (0.25 0.75); }
potential (old_b | old_a) { data = ((0.5 0.5 0) (0.125 0.25 0.625)); }
potential (a | old_b) { data = ((1 0) (0.2 0.8) (0.6 0.4)); }
potential (b | old_a a) { data = (((1 0 0) (0.1 0.2 0.7)) ((0.3 0.3 0.4) (0.5 0.1 0.4))); }
}"""


def edited(text, *changes):
    """The text with each (old, new) replaced. The old text must be there."""
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def opened(folder, ending, content, **options):
    path = folder / f"model{ending}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return po.read(path, **options)


def write_quietly(net, path):
    with warnings.catch_warnings(action="ignore", category=FormatWarning):
        po.write(net, path)
    return path


def awkward_network(seed, fewest_states=1):
    """Up to seven variables, declared in an order in which a child may precede its parents."""
    rng = np.random.default_rng(seed)

    def some(pool, count):
        return [pool[i] for i in rng.permutation(len(pool))[:count]]

    def text():
        return "".join(some(AWKWARD, rng.integers(3)))

    nodes = {}
    for name in some(AWKWARD, rng.integers(1, 8)):
        pool = AWKWARD if rng.random() < 0.6 else ["", "1", "True", 0, 1, -5, True, False]
        states = some(pool, rng.integers(fewest_states, 5))
        parents = some(list(nodes), rng.integers(4))
        shape = [len(nodes[parent].states) for parent in parents]
        rows = rng.dirichlet(np.full(len(states), rng.choice([0.05, 1])), shape or None)
        place = some([None, (3, -4), tuple(rng.normal(0, 300, 2)), (1e300, 0)], 1)[0]
        nodes[name] = po.Table(
            states, rows, parents, title=text(), description=text(), position=place
        )
    shuffled = {name: nodes[name] for name in some(list(nodes), len(nodes))}
    return po.Network(shuffled, title=text(), description=text())


def oil(remembers=True):
    """The wildcatter's problem, worth 22.5. Drilling lists only the result as known."""
    readings = [[0.1, 0.3, 0.6, 0], [0.3, 0.4, 0.3, 0], [0.5, 0.4, 0.1, 0]]
    nodes = {
        "oil site": po.Table(po.Bins([0, 0, 50, math.inf]), [0.5, 0.3, 0.2]),
        "test": po.Decision([True, False], remembers=remembers, title="Test?", position=(4, 8)),
        "result": po.Table(
            ["closed", "open", "diffuse", "none"],
            [readings, [[0, 0, 0, 1]] * 3],
            ["test", "oil site"],
        ),
        "drill": po.Decision(["yes", "no"], ["result"], remembers=remembers),
        "cost": po.Utility([-10, 0], ["test"], description="of the test"),
        "net gain": po.Utility([[-70, 50, 200], [0, 0, 0]], ["drill", "oil site"]),
    }
    return po.Network(nodes)


def plant():
    """Gaussians with every mix of parents, one of which is exact."""
    nodes = {
        "soil": po.Table(["dry", "very wet", "mud"], [0.5, 0.3, 0.2]),
        "lit": po.Table([False, True], [0.4, 0.6]),
        "sun hours": po.Gaussian(6, 1.5, title="Sun"),
        "water": po.Gaussian([1, 4, 9], [0.5, 1, 2], parents=["soil"]),
        "height": po.Gaussian(
            [[1, 2], [3, 4], [-5, 6e-7]],
            0.75,
            {"water": [[1, -1], [2, 0], [0.5, 0.25]], "sun hours": -1 / 3},
            ["soil", "lit"],
        ),
        "inches": po.Gaussian(0, 0, {"height": 1 / 2.54}),
    }
    return po.Network(nodes)


MAU = """<smile><nodes>
<decision id="d"><state id="stay"/><state id="go"/></decision>
<cpt id="c"><state id="a"/><state id="b"/><probabilities>0.25 0.75</probabilities></cpt>
<utility id="u"><parents>c d</parents><utilities>1 2 3 4</utilities></utility>
<utility id="v"><parents>c</parents><utilities>10 20</utilities></utility>
<mau id="m"><parents>u v</parents><weights>2 0.5</weights></mau>
<mau id="n"><parents>m d v</parents><weights>1 0 3 -1</weights></mau>
<utility id="w"><parents>d</parents><utilities>5 7</utilities></utility>
<maux id="x"><parents>n w</parents><expression>n*w-w/2</expression></maux>
</nodes></smile>"""

EQUATIONS = """<smile><nodes>
<cpt id="zone"><state id="mild"/><state id="hot"/><probabilities>0.5 0.5</probabilities></cpt>
<equation id="x"><definition lower="-1">x=Normal(1,2)</definition>
<discretization><interval upper="1"/><interval upper="inf"/></discretization></equation>
<equation id="y"><parents>x zone</parents>
<definition lower="0">y=If(zone=&quot;hot&quot;,Normal(2*x,3),x)</definition>
<discretization><interval label="lo" upper="1"/><interval label="hi" upper="9"/></discretization>
</equation>
</nodes></smile>"""

WITH_INTERVALS = EQUATIONS.replace(
    "</nodes>",
    """<cpt id="felt"><state id="cold"/><state id="warm"/><parents>y</parents>
<probabilities>0.9 0.1 0.2 0.8</probabilities></cpt></nodes>""",
)

DNE_DIAGRAM = """bnet D {
node c { discrete = FALSE; levels = (-INFINITY, 0, 10); probs = (0.25, 0.75); };
node d { kind = DECISION; states = (stay, go); parents = (c); functable = (go, stay); };
node u { kind = UTILITY; discrete = FALSE; parents = (c, d); functable = ((4, -1), (0, 2)); };
};"""
