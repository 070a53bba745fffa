"""A definition and its table → the network before any row is counted."""

from dataclasses import replace

from bnclassify.learning.columns.column_reading import read_columns
from bnclassify.learning.counting import blank
from bnclassify.learning.formulas import with_expectations
from bnclassify.learning.link_fitting import with_effect_first
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_definition import bare_network
from bnclassify.network.network import Network


def blank_network(definition: Definition, rows: TrainingRows) -> Network:
    """Settle each node's type, bins and written parents. Columns that cannot help go to `rows.left_out`."""
    _ = rows.first_batch  # refuses a table with no row that counts
    network = bare_network(definition, read_columns(definition, rows).values())
    open_ended = (node for node in network.table_nodes.values() if not node.declared)
    network = network.with_nodes(
        replace(node, states=tuple(node.arranged(node.states))) for node in open_ended
    )
    return with_expectations(blank(network.with_nodes(map(with_effect_first, network.variables.values()))))
