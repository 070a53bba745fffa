"""Other tools' network files: BIF, XMLBIF, GeNIe's XDSL and Hugin's NET."""
