"""One small network in each format."""

# P(C | A, B), with A changing slowest
ROWS = [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6], [0.5, 0.5], [0.6, 0.4]]
FLAT = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4"
BIF = """network "two causes" { property "see http://example.org/a;b" ; }
/* a comment with a } in it */
variable A { type discrete [ 2 ] { a0, a1 }; property it's at (1, 2) ; }
variable B { type discrete[3] { b0 "b1" b2 }; } // no commas
variable C { type discrete [ 2 ] { yes, no }; }
probability ( A ) { table 0.25, 0.75; }
probability ( B ) { default 0.2 0.3 0.5; }
probability ( C | A, B ) {
  (a1, b2) 0.6, 0.4; (a0, b0) 0.1, 0.9; (a0, b1) 0.2, 0.8;
  default 0.5, 0.5;
  (a0, b2) 0.3, 0.7; (a1, b0) 0.4, 0.6;
}
"""
NET = """net { name = "two causes"; HR_Desc = "100% \\"made up\\"; {really}"; }
node A { states = ("a0" "a1"); position = (1 2); } % a comment
discrete node B { label = "Bee"; states = ("b0" "b1" "b2"); }
node C { states = ("yes" "no"); }
potential (A) { data = (0.25 0.75); }
potential (B |) { data = (0.2 0.3 0.5); experience = (10); }
potential (C | A B) { data = (((0.1 0.9) (0.2 0.8) (0.3 0.7))  % A=a0
                              ((0.4 0.6) (0.5 0.5) (0.6 0.4))); }
"""
XMLBIF = f"""<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>two causes</NAME><!-- <VARIABLE> -->
<VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>a0</OUTCOME><OUTCOME>a1</OUTCOME></VARIABLE>
<VARIABLE><NAME> B </NAME><OUTCOME>b0</OUTCOME><OUTCOME>b1</OUTCOME><OUTCOME>b2</OUTCOME></VARIABLE>
<VARIABLE><NAME>C</NAME><OUTCOME>yes</OUTCOME><OUTCOME><![CDATA[no]]></OUTCOME><PROPERTY/></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 <!-- a0 --> 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN><TABLE>{FLAT}</TABLE></DEFINITION>
</NETWORK></BIF>
"""


def xdsl(kind, body, states=("yes", "no")):
    return f"""<?xml version="1.0"?>
<smile version="1.0" id="two_causes"><nodes>
<cpt id="A"><state id="a0"/><state id="a1"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="B"><state id="b0"/><state id="b1"/><state id="b2"/><probabilities>0.2 0.3 0.5</probabilities></cpt>
<{kind} id="C">{"".join(f'<state id="{state}"/>' for state in states)}<parents>A B</parents>{body}</{kind}>
</nodes></smile>
"""


XDSL = xdsl("cpt", f"<probabilities>{FLAT}</probabilities>")
FILES = {".bif": BIF, ".net": NET, ".xmlbif": XMLBIF, ".xml": XMLBIF, ".xdsl": XDSL}
DETERMINISTIC = xdsl("deterministic", "<resultingstates>no no yes no yes yes</resultingstates>")
# a1 causes it with 0.8, b2 with 0.5, b0 with 0.25, and the leak with 0.1.
NOISY_OR = xdsl(
    "noisymax", "<strengths>1 0 2 0 1</strengths><parameters>.8 .2 0 1 .5 .5 .25 .75 0 1 .1 .9</parameters>"
)
