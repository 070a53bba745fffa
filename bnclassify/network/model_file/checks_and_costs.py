"""`checks` and `costs`: read against the nodes and states that are known so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from bnclassify.basics.messages import listing, shorten, suggest
from bnclassify.network.checks import HYPOTHESES, QUANTITIES, UTILITIES, Check, Given
from bnclassify.network.entries import Entry, Reader
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.names import Names
from bnclassify.tabular.spelling.numbers import as_number

_EXPECTATIONS = (*QUANTITIES, *HYPOTHESES, "probability", "most_probable", "action", *UTILITIES)
_CHECK_KEYS = ("given", "target", "do", "tolerance", *_EXPECTATIONS)


@dataclass(frozen=True)
class Annotations:
    """Reads `checks` and `costs`, and reports the nodes and states in them that the network lacks."""

    reader: Reader
    network: Network
    more_may_come: bool = False  # the data has not been read yet, and may bring more nodes and states
    has_utilities: bool = False

    def checks(self, entry: Entry | None) -> tuple[Check, ...]:
        items = [] if entry is None else self.reader.items(entry, "checks")
        return tuple(self._check(item) for item in items)

    def costs(self, entry: Entry | None) -> dict[str, dict[str, Fraction]]:
        actions = self.reader.mapping(entry, "costs")
        if entry is not None and actions and self.network.label is None:
            self.reader.report(
                entry.line, "`costs` are given by state of the label, so the model needs a `label`."
            )
            return {}
        return {action: self._costs_of(action, row) for action, row in actions.items()}

    def _costs_of(self, action: str, row: Entry) -> dict[str, Fraction]:
        what = f"the costs of {action}"
        costs = {
            state: self.reader.number(entry, f"each of {what}") or Fraction(0)
            for state, entry in self._by_state(self.network.label, row, what).items()
        }
        states = self._states(self.network.label)
        if states and (absent := [state for state in states.names if state not in costs]):
            self.reader.report(row.line, f"{what} leave out {listing(absent)}. Write 0 if it costs nothing.")
        return costs

    def _check(self, entry: Entry) -> Check:
        keys = self.reader.keys(entry, "a check", _CHECK_KEYS)
        written = self.reader.names(keys["target"], "a check's target") if "target" in keys else ()
        targets = tuple(self._variable(name, keys["target"].line) for name in written) or (
            self.network.label or "",
        )
        is_about_targets = any(key in keys for key in (*QUANTITIES, *HYPOTHESES))
        if is_about_targets and not targets[0]:
            self.reader.report(entry.line, "this check needs a `target`, because the model has no `label`.")
        if len(targets) > 1 and any(key in keys for key in HYPOTHESES):
            self.reader.report(
                entry.line, "`map` and `ml` are about one target. For several, use `most_probable`."
            )
        do, most_probable = (self._assignment(keys.get(key), key) for key in ("do", "most_probable"))
        given: dict[str, Given] = {}
        for name, value in self.reader.mapping(keys.get("given"), "given").items():
            node = self._node(name, value.line)
            is_asked = is_about_targets and node in targets and isinstance(value.value, str)
            if node in given or is_asked or node in do or node in most_probable:
                self.reader.report(value.line, f"{node} is in this check twice. Remove it from `given`.")
            given[node] = self._given(node, value)
        check = Check(
            place=self.reader.place(entry.line),
            given=given,
            target=None if not written else targets[0] if len(targets) == 1 else targets,
            tolerance=self.reader.positive(keys.get("tolerance"), "a check's tolerance", or_zero=True),
            numbers={key: self._numbers(targets, keys[key], key) for key in QUANTITIES if key in keys},
            hypotheses={key: self._state(targets[0], keys[key]) for key in HYPOTHESES if key in keys},
            probability=self._numbers((), keys["probability"], "probability")
            if "probability" in keys
            else None,
            most_probable=most_probable or None,
            do=do or None,
        )
        check = self._with_decision(check, keys)
        numbers = [*check.numbers.values(), *(check.utilities or {}).values(), check.probability]
        if not (check.hypotheses or any(numbers) or most_probable or "action" in keys):
            expected = listing(_EXPECTATIONS)
            self.reader.report(
                entry.line, f"this check expects nothing, so it could not fail. Add one of {expected}."
            )
        return check

    def _with_decision(self, check: Check, keys: Mapping[str, Entry]) -> Check:
        """The check with what it says of the first decision that it leaves open."""
        taken = {*check.given, *(check.do or ())}
        # A cycle would leave them no order.
        decisions = () if self.reader.problems else self.network.decisions
        name = next((name for name in decisions if name not in taken), None)
        about_it = [key for key in ("action", "expected_utilities", "saving") if key in keys]
        for key in about_it:
            if name is None and not self.reader.problems:
                self.reader.report(
                    keys[key].line, f"`{key}` is about an open decision, and this check has none."
                )
        if name and about_it and check.target not in (None, name) and not check.targets(None):
            fault = f"this check is about {name}, the first decision that it leaves open, and not about its `target`."
            self.reader.report(
                keys["target"].line, f"{fault} To check a later decision, put {name} in `given`."
            )
        utilities: dict[str, Any] = {}
        if "expected_utility" in keys:
            if not self.has_utilities:
                self.reader.report(
                    keys["expected_utility"].line, "`expected_utility` needs the model's `utilities`."
                )
            utilities["expected_utility"] = self._amount(keys["expected_utility"], "the expected utility")
        if "expected_utilities" in keys:
            rows = self._by_state(name, keys["expected_utilities"], "a check's expected_utilities")
            utilities["expected_utilities"] = {
                action: self._amount(row, f"the expected utility of {action}") for action, row in rows.items()
            }
        if "saving" in keys:
            utilities["saving"] = {
                self._node(node, row.line): self._amount(row, f"the saving of {node}")
                for node, row in self.reader.mapping(keys["saving"], "a check's saving").items()
            }
        action = self._state(name, keys["action"]) if "action" in keys else None
        return replace(check, action=action, utilities=utilities or None)

    def _amount(self, entry: Entry, what: str) -> str:
        self.reader.number(entry, what)
        return str(entry.value).strip()

    def _variable(self, name: str, line: int | None) -> str:
        node = self._node(name, line)
        if node in self.network.nodes and not self.network.nodes[node].is_variable:
            self.reader.report(line, f"the target {node} has no states. Ask about another node.")
        return node

    def _assignment(self, entry: Entry | None, key: str) -> dict[str, str]:
        named = {
            self._variable(name, value.line): value for name, value in self.reader.mapping(entry, key).items()
        }
        return {node: self._state(node, value) for node, value in named.items()}

    def _given(self, node: str, entry: Entry) -> Given:
        known = self.network.nodes.get(node)
        if known is not None and not known.is_variable:
            if known.takes_numbers:
                self.reader.number(entry, f"the value of {node}")
            return self.reader.text(entry, f"the value of {node}") or ""
        if node in self.network.variables and self.network.variables[node].is_decision:
            return self._state(node, entry)
        if entry.is_mapping:
            return {
                state: self.reader.positive(value, f"a likelihood of {node}", or_zero=True) or Fraction(0)
                for state, value in self._by_state(node, entry, f"the likelihoods of {node}").items()
            }
        if entry.is_list:
            return [self._state(node, item) for item in self.reader.items(entry, "")]
        if (
            known is not None
            and known.takes_numbers
            and isinstance(entry.value, str)
            and as_number(entry.value) is not None
        ):
            return entry.value
        variable = self.network.variables.get(node)
        if variable and variable.states and (span := variable.range_of(entry.value)):
            if fault := variable.scale.fault_in(span, may_cut_bins=True):
                self.reader.report(entry.line, f"{node}={entry.value} {fault}")
            return str(entry.value)
        return self._state(node, entry)

    def _numbers(self, targets: Sequence[str], entry: Entry, quantity: str, of: str = "the evidence") -> Any:
        """The numbers as written, nested by the state of each target."""
        if not targets:
            self.reader.positive(entry, f"the {quantity} of {of}", or_zero=True)
            return str(entry.value).strip()
        rows = self._by_state(targets[0], entry, f"a check's {quantity}")
        numbers = {state: self._numbers(targets[1:], row, quantity, state) for state, row in rows.items()}
        return {state: inner for state, inner in numbers.items() if inner}

    def _by_state(self, node: str | None, entry: Entry, what: str) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for key, value in self.reader.mapping(entry, what).items():
            state = self._state(node, Entry(key, value.line))
            if state in found:
                self.reader.report(value.line, f"{state} appears twice in {what}. Remove one.")
            found[state] = value
        return found

    def _node(self, name: str, line: int | None) -> str:
        position = self.network.names.find(name)
        if position is None and not self.more_may_come:
            hint = suggest(name, self.network.names.names, "nodes")
            self.reader.report(line, f"{shorten(name)} is not a node. {hint}")
        return name if position is None else self.network.names.names[position]

    def _states(self, name: str | None) -> Names | None:
        node = self.network.table_nodes.get(name or "")
        is_settled = node is not None and node.states and (node.declared or not self.more_may_come)
        return node.names if node is not None and is_settled else None

    def _state(self, node: str | None, entry: Entry) -> str:
        name = self.reader.name(entry, f"a state of {node}")
        states = self._states(node)
        if name is None or states is None:
            return name or ""
        position = states.find(name)
        if position is None:
            hint = suggest(name, states.names, "states")
            self.reader.report(entry.line, f"{shorten(name)} is not a state of {node}. {hint}")
            return name
        return states.names[position]
