"""A scoring plan in ONNX operators. Every row takes every step, and an observed cell rules out the other states."""

import json
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

import bnclassify
from bnclassify.basics.arrays import SAFE_DEPTH, Floats, align
from bnclassify.basics.messages import listing
from bnclassify.errors import Error, LimitError
from bnclassify.exchange.exact_curves import refuse_exact_numbers
from bnclassify.exchange.onnx.onnx_cells import empty_rows, is_usable, read_leaf, read_variable, takes_doubles
from bnclassify.exchange.onnx.onnx_graph import Graph, Tensor
from bnclassify.exchange.onnx.onnx_outputs import add_outputs, output_names
from bnclassify.factors.factor import Scope
from bnclassify.inference.batch.scoring_plan import LOG_ZERO, PlanStep, PlanTerm, ScoringPlan
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Gaussian
from bnclassify.tabular.spelling.names import kept_names

MOST_CELLS = 2**20  # the most cells that one row may take in one tensor
# A graph with more cells than this takes the rows in blocks, so that a large batch needs little memory.
_FEW_CELLS, _BLOCK_CELLS = 256, 2**18
_NEGLIGIBLE = 60.0
_FURTHEST = 1e200  # a log density is held to this, so that a far number never passes for an impossible one


def write_onnx(network: Network) -> bytes:
    network.refuse_decisions("ONNX")
    label = label_of(network)
    refuse_exact_numbers(network, "ONNX")
    plan = ScoringPlan(network, label.name)
    _check_onnx_can_score(plan)
    input_names = dict(zip(plan.inputs, kept_names(list(plan.inputs), output_names(network)), strict=True))
    graph = Graph([*input_names.values(), *output_names(network)])
    readings = {
        name: read_leaf(graph, column)
        if name in plan.leaves
        else read_variable(graph, network.variables[name], column, plan.gap_spellings)
        for name, column in input_names.items()
    }
    values = [reading.values for reading in readings.values()]
    cells = _Scoring(Graph(plan.inputs), plan, list(plan.inputs)).most_cells

    def log_joints(inputs: list[Tensor]) -> Tensor:
        return _Scoring(graph, plan, inputs).log_joints

    if cells <= max(_FEW_CELLS, len(label.states)):
        logs = log_joints(values)
    else:
        logs = graph.in_blocks(values, max(_BLOCK_CELLS // cells, 1), log_joints)
        logs = graph("Reshape", logs, [-1, len(label.states)])
    outputs = list(add_outputs(graph, plan, logs, readings))
    inputs = [
        helper.make_tensor_value_info(
            input_names[name],
            TensorProto.DOUBLE
            if name in plan.leaves or takes_doubles(network.variables[name])
            else TensorProto.STRING,
            ["N", 1],
        )
        for name in plan.inputs
    ]
    release = bnclassify.__version__
    model = graph.model(
        network.name or label.name, inputs, outputs, producer_name="bnclassify", producer_version=release
    )
    features = {
        name: network.table_nodes[name].typed_states for name, node in plan.inputs.items() if node.has_states
    }
    metadata = {
        "label": label.name,
        "states": json.dumps(label.typed_states),
        "feature_states": json.dumps(features),
        "version": release,
        "model_sha256": sha256_of(network),
    }
    helper.set_model_props(model, metadata)
    return model.SerializeToString()


def _check_onnx_can_score(plan: ScoringPlan) -> None:
    if others := [leaf for leaf in plan.leaves.values() if not isinstance(leaf, Gaussian)]:
        names = [leaf.name for leaf in others if leaf.type == others[0].type]
        raise Error(
            f"ONNX cannot score the {others[0].type} nodes {listing(names)}. Fit a model without them."
        )
    if not plan.inputs:
        raise Error("this model has no feature, so an ONNX file would have no input.")
    if taken := [name for name in ("prediction", "probabilities") if name in plan.inputs]:
        raise Error(f"the feature {taken[0]} has the name of an ONNX output. Rename it.")


class _Logs(NamedTuple):
    """A tensor of [label, N, *scope]. Its first two axes may have length 1."""

    tensor: Tensor
    scope: Scope


class _Scoring:
    def __init__(self, graph: Graph, plan: ScoringPlan, inputs: Sequence[Tensor]) -> None:
        """Add the operators that score these inputs: each variable's codes, and each leaf's numbers."""
        self._graph, self._plan, self._cells = graph, plan, dict(zip(plan.inputs, inputs, strict=True))
        self._results: dict[PlanStep, _Logs] = {}
        self.most_cells = plan.sizes[plan.target]
        self.log_joints = self._log_joints()  # as [N, label]

    def _log_joints(self) -> Tensor:
        graph, (terms, steps) = self._graph, self._plan.elimination()
        for step in steps:
            self._results[step] = self._sum_out(step)
        parts = [*map(self._term, terms), *(self._results[step] for step in steps if not step.scope)]
        total = graph("Transpose", self._add(parts, ()), perm=[1, 0])
        return graph("Add", total, empty_rows(graph, next(iter(self._cells.values()))))

    def _sum_out(self, step: PlanStep) -> _Logs:
        graph, name = self._graph, step.variable
        tables = [term for term in step.terms if not self._varies(term)]
        parts = [*map(self._term, filter(self._varies, step.terms)), *map(self._results.pop, step.inputs)]
        parts += [self._allowed(name)] if name in self._plan.inputs else []
        axes = (name, *step.scope)
        if tables and parts and all(part.scope == (name,) for part in parts):
            table = sum(align(self._table(term), ("", *term.scope), ("", *axes)) for term in tables)
            if np.min(table) > -SAFE_DEPTH:
                return self._multiplied(self._add(parts, (name,)), np.exp(np.asarray(table)), step)
        self._need(step.cells, name)
        logs = self._add([*parts, *map(self._term, tables)], axes)
        peak = graph("ReduceMax", logs, [2])
        sums = graph("ReduceSum", self._weights(logs, peak, 0.0), [2])
        return _Logs(graph("Squeeze", graph("Add", graph("Log", sums), peak), [2]), step.scope)

    def _multiplied(self, logs: Tensor, table: Floats, step: PlanStep) -> _Logs:
        """A step as a matrix product. Each sum has a term with a weight of 1, so it cannot underflow."""
        graph = self._graph
        self._need(step.cells // table.shape[1], step.variable)
        self._need(table.shape[1] * self._plan.sizes[self._plan.target], step.variable)
        peak = graph("ReduceMax", logs, [2])
        sums = graph(
            "MatMul", self._weights(logs, peak, math.log(table.min())), table.reshape(*table.shape[:2], -1)
        )
        result = graph("Add", graph("Log", sums), peak)
        return _Logs(
            result if table.ndim == 3 else graph("Reshape", result, [0, 0, *table.shape[2:]]), step.scope
        )

    def _weights(self, logs: Tensor, peak: Tensor, least: float) -> Tensor:
        """exp(logs - peak). Weights too small to count beside e^least are raised, as subnormals are very slow."""
        return self._graph("Exp", self._graph("Clip", self._graph("Sub", logs, peak), least - _NEGLIGIBLE))

    def _need(self, cells: int, name: str) -> None:
        self.most_cells = max(self.most_cells, cells)
        if cells > MOST_CELLS:
            size = f"{cells:,}" if cells < 10**15 else f"about 1e{int(math.log10(cells))}"
            variable = self._plan.network.variables.get(name)
            raise LimitError(
                f"to allow for gaps around {(variable and variable.gate_name) or name}, ONNX would need {size} numbers "
                f"for each row, past the limit of {MOST_CELLS:,}. Use SQL, or a structure with fewer parents, "
                "such as tan or scorecard."
            )

    def _allowed(self, name: str) -> _Logs:
        graph, codes = self._graph, self._cells[name]
        fits = graph("Or", graph("Equal", codes, np.arange(self._plan.sizes[name])), graph("Less", codes, 0))
        return _Logs(graph("Unsqueeze", graph("Where", fits, 0.0, LOG_ZERO), [0]), (name,))

    def _varies(self, term: PlanTerm) -> bool:
        return term.is_finding and term.node.name != self._plan.target

    def _table(self, term: PlanTerm) -> Floats:
        return np.moveaxis(self._plan.logs(term), -1, 0)

    def _term(self, term: PlanTerm) -> _Logs:
        graph = self._graph
        if isinstance(term.node, Gaussian):
            return _Logs(self._log_densities(term.node, term.scope), term.scope)
        if not self._varies(term):
            return _Logs(graph.constant(self._table(term)[:, np.newaxis]), term.scope)
        codes = graph("Squeeze", self._cells[term.node.name], [1])
        return _Logs(graph("Gather", self._table(term), codes, axis=1), term.scope)

    def _log_densities(self, node: Gaussian, scope: Scope) -> Tensor:
        """A Gaussian leaf's log densities, measured from the nearest curve.

        z² - z₀² is worked out as (z - z₀)(z + z₀), which keeps its digits far out.
        """
        graph, axes = self._graph, (self._plan.target, *scope)
        means, variances = (align(values, node.parents, axes) for values in node.parameters)
        if node.is_constant:
            return graph.constant(np.zeros(means.shape)[:, np.newaxis])
        mean, sd = means.ravel(), np.sqrt(variances.ravel())
        usable = is_usable(graph, self._cells[node.name], self._plan.gap_spellings)
        z = graph("Div", graph("Sub", graph("Where", usable, self._cells[node.name], 0.0), mean), sd)
        nearest = graph("ArgMin", graph("Abs", z), axis=1)
        z0 = graph("GatherElements", z, nearest, axis=1)
        mean0, sd0 = graph("Gather", mean, nearest), graph("Gather", sd, nearest)
        apart = graph("Add", graph("Mul", z0, graph("Sub", sd0, sd)), graph("Sub", mean0, mean))
        squares = graph("Mul", graph("Div", apart, sd), graph("Add", z, z0))
        logs = graph("Sub", -np.log(sd), graph("Mul", graph("Clip", squares, -_FURTHEST, _FURTHEST), 0.5))
        logs = graph("Reshape", graph("Where", usable, logs, 0.0), [0, *means.shape])
        return graph("Transpose", logs, perm=[1, 0, *range(2, means.ndim + 1)])

    def _add(self, parts: Sequence[_Logs], scope: Scope) -> Tensor:
        tensors = [self._over(part, scope) for part in sorted(parts, key=lambda part: len(part.scope))]
        return reduce(lambda total, tensor: self._graph("Add", total, tensor), tensors)

    def _over(self, part: _Logs, scope: Scope) -> Any:
        tensor, order = part.tensor, [2 + part.scope.index(name) for name in scope if name in part.scope]
        if order != sorted(order):
            tensor = self._graph("Transpose", tensor, perm=[0, 1, *order])
        if absent := [axis for axis, name in enumerate(scope, 2) if name not in part.scope]:
            tensor = self._graph("Unsqueeze", tensor, absent)
        return tensor
