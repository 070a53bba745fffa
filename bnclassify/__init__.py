"""Bayesian network classifiers that you can read, check and ship."""

import lazy_loader

__version__ = "0.3.0"

# The stub beside this file lists the public names. Each one's module is imported when the name is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
