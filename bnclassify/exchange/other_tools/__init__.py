"""The network files of other tools (BIF, XMLBIF, XDSL and NET), and networks from pgmpy."""
