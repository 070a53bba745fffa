"""A model worked out as on paper, from what its file says.

Each node and each table has a twin here: the verifier's own, independent implementation of it.
These modules import only the standard library and each other, so that they share no arithmetic with the engines.
"""
