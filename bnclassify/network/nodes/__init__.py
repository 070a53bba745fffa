"""The kinds of node. The architecture page of the docs lists where a new one is added, beside `NODE_TYPES`."""

from bnclassify.network.nodes.bernoulli_text import BernoulliText
from bnclassify.network.nodes.binned import Binned
from bnclassify.network.nodes.categorical import Categorical
from bnclassify.network.nodes.discrete import Discrete
from bnclassify.network.nodes.gaussian import Gaussian
from bnclassify.network.nodes.leaf import Leaf
from bnclassify.network.nodes.node import Node
from bnclassify.network.nodes.table_node import TableNode
from bnclassify.network.nodes.text import Text

# A node with no `type` is of the last kind here that has one of its keys among its `identifying_keys`.
NODE_TYPES: dict[str, type[Node]] = {
    kind.type: kind for kind in (Categorical, Binned, Gaussian, Text, BernoulliText)
}

__all__ = [
    "NODE_TYPES",
    "BernoulliText",
    "Binned",
    "Categorical",
    "Discrete",
    "Gaussian",
    "Leaf",
    "Node",
    "TableNode",
    "Text",
]
