"""The types of node."""

from bnclassify.network.nodes.base import Discrete, Leaf, Node, Tabular
from bnclassify.network.nodes.binned import Binned
from bnclassify.network.nodes.categorical import Categorical
from bnclassify.network.nodes.gaussian import Gaussian
from bnclassify.network.nodes.text import Text

NODE_TYPES: dict[str, type[Node]] = {kind.type: kind for kind in (Categorical, Binned, Gaussian, Text)}

__all__ = ["NODE_TYPES", "Binned", "Categorical", "Discrete", "Gaussian", "Leaf", "Node", "Tabular", "Text"]
