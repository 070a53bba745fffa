"""Bayesian network classifiers that you can read, check and ship."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name, and the module that is imported when the name is first used.
_HOMES = {
    "Model": "model",
    "load": "formats.model_files",
    "save": "formats.model_files",
    "from_pgmpy": "formats.pgmpy_import",
    "fit": "learning.fitting",
    "update": "learning.continuing",
    "forget": "learning.continuing",
    "merge": "learning.continuing",
    "verify": "verification.verifier",
    "show_work": "verification.work",
    "evaluate": "analysis.evaluation",
    "cross_validate": "cross_validation",
    "BayesianNetworkClassifier": "classifier",
    "draw": "visual.drawing",
    "explore": "visual.explorer.page",
    "explain": "analysis.explanation",
    "next_questions": "analysis.questions",
    "decide": "analysis.decision",
    "sensitivity": "analysis.sensitivity",
    "Error": "errors",
    "DefinitionError": "errors",
    "DataError": "errors",
    "EvidenceError": "errors",
    "ImpossibleEvidenceError": "errors",
    "LimitError": "errors",
    "DataWarning": "errors",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'bnclassify' has no attribute {name!r}")
        module = import_module(f"bnclassify.{_HOMES[name]}")
        globals()[name] = module if _HOMES[name] == name else getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
