"""The refusal of a model whose answer goes by an exact number, in the exports that would take it for its bin."""

from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.network.network import Network


def refuse_exact_numbers(network: Network, export: str) -> None:
    """Refuse a model in which a feature's number can give another answer than its bin does.

    The density of a curve with no parents and no cut is the same for every label, so it alone changes nothing.
    """
    read = {
        name
        for node in network.variables.values()
        if node.parents or ((curve := node.scale.curve) and curve.limits_text)
        for name in node.numbers_read
    }
    if names := [name for name in network.features if name in read and name not in network.hidden]:
        raise DefinitionError(
            f"{export} cannot take the numbers of {listing(names)} exactly, as `predict` does. To export the model "
            "in which a number counts as its bin, first save it as .xmlbif, which keeps the bins and drops the "
            "curves, and export that: bnclassify convert MODEL -o binned.xmlbif. Its answers can differ by many "
            "points, so give the curves more `bins` first, and compare the two on your rows."
        )
