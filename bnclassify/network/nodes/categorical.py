"""A node whose values are names."""

from dataclasses import dataclass
from typing import ClassVar

from bnclassify.network.nodes.base import Discrete


@dataclass(frozen=True, eq=False, kw_only=True)
class Categorical(Discrete):
    type: ClassVar[str] = "categorical"
