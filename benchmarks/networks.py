"""Loading, marginals, a diagnosis and decisions, beside pyAgrum. Exact numbers, beside their bins."""

import gzip
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from workload import best_in_turns, faster, within

import bnclassify as bn

FOLDER = Path(__file__).parent.parent.parent / "shared" / "data" / "networks"
PUMPS = Path(__file__).parent.parent / "models" / "pumps.yaml"
OBSERVED = 10


def marginals(names=("andes", "pigs"), turns=10):
    """Both sides start from a loaded network, and plan their elimination afresh in every run."""
    for name in names:
        model, peer = both_networks(name)
        case = model.sample(1, seed=0).iloc[0]
        for evidence in ({}, case.sample(OBSERVED, random_state=0).to_dict()):
            positions = {node: model.states(node).index(state) for node, state in evidence.items()}
            ours, theirs = partial(model.marginals, evidence), partial(lazy_propagation, peer, positions)
            expected = theirs()
            for node, posterior in ours().items():
                np.testing.assert_allclose(list(posterior.values()), expected[node].tolist(), atol=1e-6)
            work = f"`marginals` of {name}, {len(evidence)} observed"
            yield within(work, "pyAgrum's `LazyPropagation`", *best_in_turns(ours, theirs, turns))


def diagnosis(turns=5):
    """GeNIe's hepar2 as it is. The peer's bits come from the entropies of its posteriors."""
    import pyagrum

    model = bn.load(FOLDER.parent / "foreign" / "genie-hepar2.xdsl")
    with tempfile.TemporaryDirectory() as folder:
        bn.save(model, path := Path(folder, "hepar2.bif"))
        peer = pyagrum.loadBN(str(path))
    first = bn.diagnose(model)
    faults = {
        row.node: np.isin(model.states(row.node), row.fault.split(" or "))
        for row in first.to_frame().itertuples()
    }
    case = model.sample(1, seed=0).iloc[0].drop(list(faults))
    for evidence in ({}, case.sample(OBSERVED, random_state=0).to_dict()):
        ours, theirs = partial(bn.diagnose, model, evidence), partial(bits_by_pyagrum, peer, faults, evidence)
        found = {question.feature: question.information for question in ours().questions.questions}
        np.testing.assert_allclose([found[name] for name in theirs()], list(theirs().values()), atol=1e-5)
        work = f"`diagnose` of hepar2, {len(faults)} faults and {len(found)} tests"
        yield within(work, "pyAgrum's `LazyPropagation`", *best_in_turns(ours, theirs, turns))


def bits_by_pyagrum(network, faults, evidence):
    """One propagation with each fault present, and one with it absent."""
    now = lazy_propagation(network, evidence)
    bits = {name: 0.0 for name in now if name not in faults}
    for fault, is_faulty in faults.items():
        for side in (is_faulty, ~is_faulty):
            chance = now[fault].toarray()[side].sum()
            then = lazy_propagation(network, evidence | {fault: side.astype(float).tolist()})
            for name in bits:
                bits[name] += chance * (now[name].entropy() - then[name].entropy())
    return bits


def decisions(stages=(3, 10), turns=5):
    """A machine that may be repaired at each stage. Both sides start from a loaded diagram, and solve it."""
    for count in stages:
        model, peer = both_diagrams(count)
        ours, theirs = partial(bn.decide, model), partial(best_by_pyagrum, peer)
        np.testing.assert_allclose(ours().expected_utility, theirs(), atol=1e-9)
        work = f"`decide`, {count} decisions in a chain"
        yield within(work, "pyAgrum's `ShaferShenoyLIMIDInference`", *best_in_turns(ours, theirs, turns))


def both_diagrams(stages):
    import pyagrum

    wear = [[[0.9, 0.1], [0.7, 0.3]], [[0.8, 0.2], [0.0, 1.0]]]  # by the state and the action before
    values = [[-2, 0], [-7, -5]]
    nodes, utilities, peer = {}, {}, pyagrum.InfluenceDiagram()
    for turn in range(stages):
        state, act, worth = f"State{turn}", f"Act{turn}", f"Worth{turn}"
        before = [f"State{turn - 1}", f"Act{turn - 1}"] if turn else []
        nested = [dict(zip("01", rows, strict=True)) for rows in wear]
        table = dict(zip("01", nested, strict=True)) if turn else [0.9, 0.1]
        nodes[state] = {"states": [0, 1], "parents": before, "probabilities": table}
        nodes[act] = {"decision": [0, 1], "parents": [state]}
        utilities[worth] = {
            "parents": [state, act],
            "values": {at: dict(enumerate(row)) for at, row in enumerate(values)},
        }
        peer.addChanceNode(state, 2)
        peer.addDecisionNode(act, 2)
        peer.addUtilityNode(worth)
        # pyAgrum's first parent changes fastest.
        for arc in (
            *((parent, state) for parent in before[::-1]),
            (state, act),
            (act, worth),
            (state, worth),
        ):
            peer.addArc(*arc)
        peer.cpt(state).fillWith(np.ravel(wear if turn else table).tolist())
        peer.utility(worth).fillWith(np.ravel(values).tolist())
    return bn.load({"nodes": nodes, "utilities": utilities}), peer


def best_by_pyagrum(diagram):
    import pyagrum

    engine = pyagrum.ShaferShenoyLIMIDInference(diagram)
    engine.makeInference()
    return engine.MEU()["mean"]


def both_networks(name):
    import pyagrum

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", bn.DataWarning)  # of rounded rows
        path = unpacked(name, folder)
        return bn.load(path), pyagrum.loadBN(str(path))


def lazy_propagation(network, evidence):
    import pyagrum

    engine = pyagrum.LazyPropagation(network)
    engine.setEvidence(evidence)
    engine.makeInference()
    return {name: pyagrum.Tensor(engine.posterior(name)) for name in network.names() if name not in evidence}


def loading(names=("andes", "pigs")):
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            path = unpacked(name, folder)
            times = best_in_turns(partial(bn.load, path), partial(pyagrum.loadBN, str(path)), 7)
            yield faster(f"`load` of {name} from BIF", "pyAgrum's `loadBN`", *times)


def exact_numbers(rows=100_000, turns=7):
    """The peer is the same model without its curves, in which a number counts as its bin."""
    log = pump_log(rows)
    questions = {
        "every other column": ("Outage", log.drop(columns="Outage")),
        "age, water and reading": ("Outage", log[["Age", "Water", "Reading"]]),
        "age and reading": ("PumpA", log[["Age", "Reading"]]),
    }
    with tempfile.TemporaryDirectory() as folder:
        bn.save(bn.load(PUMPS), binned := Path(folder, "binned.xmlbif"))
        for given, (label, frame) in questions.items():
            exact, by_bin = (bn.load(path, label=label) for path in (PUMPS, binned))
            frame.to_csv(file := Path(folder, "log.csv"), index=False)
            for kind, table in (("CSV file", file), ("frame", frame)):
                times = best_in_turns(partial(exact.predict, table), partial(by_bin.predict, table), turns)
                yield within(f"`predict` of {label} from {given}, pumps, {kind}", "our own by bin", *times)


def pump_log(rows):
    """Rows that follow the numbers in `models/pumps.yaml`."""
    random = np.random.default_rng(0)
    age, is_gritty, is_faulty = (
        random.normal(8, 2.5, rows),
        random.random(rows) < 0.2,
        random.random(rows) < 0.02,
    )
    has_failed = random.logistic(size=(3, rows)) < -5 + 0.3 * age + 0.9 * is_gritty
    pressure, is_out = random.normal(6 - 1.2 * has_failed.sum(axis=0), 0.3), has_failed.sum(axis=0) >= 2
    return pd.DataFrame(
        {
            "Age": age,
            "Water": np.where(is_gritty, "gritty", "clean"),
            **{
                f"Pump{name}": np.where(flags, "failed", "running")
                for name, flags in zip("ABC", has_failed, strict=True)
            },
            "Outage": np.where(is_out, "yes", "no"),
            "Pressure": pressure,
            "Sensor": np.where(is_faulty, "faulty", "sound"),
            "Reading": np.where(is_faulty, random.normal(4, 1.5, rows), random.normal(pressure, 0.2)),
            "Overhaul": np.where(is_out | (age > 10), "due", "not due"),
        }
    )


def unpacked(name, folder):
    path = Path(folder, f"{name}.bif")
    path.write_bytes(gzip.decompress((FOLDER / f"{name}.bif.gz").read_bytes()))
    return path
