"""Which features' gaps are no accident, and so are a state of their own."""

from dataclasses import dataclass, replace

import numpy as np

from bnclassify.definition.spec import Definition
from bnclassify.learning.counting import blank, observe
from bnclassify.learning.gaps import gap_counts, gaps_tell
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.structures.information import dependence, doubt_among
from bnclassify.learning.structures.parents import columns_of, members
from bnclassify.network.network import Network
from bnclassify.values.names import MISSING_STATE, listing


@dataclass(frozen=True)
class Gaps:
    telling: list[str]  # their gaps are commoner under some labels
    # Their gaps come together. They are mostly related columns, which could not be joined if their gaps stayed gaps.
    shared: list[str]

    def as_states(self, template: Network) -> Network:
        nodes = (
            replace(template.variables[name], gap_is_state=True) for name in (*self.telling, *self.shared)
        )
        return blank(
            template.with_nodes(replace(node, states=tuple(node.arranged(node.states))) for node in nodes)
        )

    def sentence(self, label: str) -> str:
        reasons = [f"in {listing(self.telling)}, where gaps tell about {label}"] * bool(self.telling)
        reasons += [f"in {listing(self.shared)}, whose gaps come with other columns'"] * bool(self.shared)
        return f"A gap is the state {MISSING_STATE} {', and '.join(reasons)}." if reasons else ""


def find_gaps(template: Network, definition: Definition, rows: TrainingRows) -> Gaps:
    """Among the features whose states and gaps the definition leaves open."""
    network, observed = observe(template, rows, rows.sample)
    settled = {
        name for name, spec in definition.nodes.items() if spec.has_table or "gap_is_state" in spec.fields
    }
    settled |= {parent for node in network.nodes.values() if node.is_written for parent in node.parents}
    gaps = {
        name: flags.astype(np.int8)
        for name in sorted(set(members(network, observed)) - settled)
        if (flags := rows.sample[rows.columns[name]].gaps & (observed[name] < 0)).any()
    }
    if not gaps:
        return Gaps([], [])
    columns = columns_of(network, list(gaps), observed | gaps, rows.weights(rows.sample))
    columns, names = replace(columns, sizes=[2] * len(gaps)), np.array(list(gaps), dtype=object)
    tells = np.array(
        [
            gaps_tell(gap_counts(flags > 0, columns.labels, columns.classes, columns.weights))
            for flags in columns.codes
        ]
    )
    is_shared = (dependence(columns, doubt=doubt_among(len(gaps))) > 0).any(axis=1)
    return Gaps(names[tells].tolist(), names[is_shared & ~tells].tolist())
