"""Small tables and networks that several tests use, and a brute-force oracle for them."""

import itertools

import numpy as np
import pandas as pd

import bnclassify as bn

ENGINES = ["elimination", "compiled"]


def table(rows, columns="C X Y"):
    """`table("p,a,u q,b,")`: a blank cell is missing."""
    return pd.DataFrame(
        [[cell or None for cell in row.split(",")] for row in rows.split()], columns=columns.split()
    )


D = table("p,a,u p,a,u p,b,u q,b,v q,a,v")


def hand_written(nodes, label=None, **keys):
    """A model from a `nodes` mapping, without a file."""
    return bn.fit(pd.DataFrame({"unused": [0]}), label, nodes=nodes, features=list(nodes), **keys)


def nested(values, parents_states):
    if not parents_states:
        return values.tolist()
    return {state: nested(values[at], parents_states[1:]) for at, state in enumerate(parents_states[0])}


class RandomNetwork:
    """A seeded network, with its full joint table as the oracle."""

    def __init__(self, seed, nodes=6, zeros=0.0):
        random = np.random.default_rng(seed)
        self.names = [f"n{index}" for index in range(nodes)]
        self.states = {
            name: list("abc"[: random.integers(1, 4) if zeros else random.integers(2, 4)])
            for name in self.names
        }
        self.joint = np.ones([len(states) for states in self.states.values()])
        definition = {}
        for index, name in enumerate(self.names):
            parents = random.permutation(index)[: random.integers(0, 4)].tolist()
            weights = random.random([self.joint.shape[axis] for axis in (*parents, index)]) + 0.01
            weights[..., 1:] *= random.random(weights[..., 1:].shape) >= zeros
            cpd = weights / weights.sum(axis=-1, keepdims=True)
            self.joint = np.einsum(self.joint, range(nodes), cpd, [*parents, index], range(nodes))
            definition[name] = {
                "parents": [self.names[parent] for parent in parents],
                "states": self.states[name],
                "probabilities": nested(cpd, [self.states[self.names[parent]] for parent in parents]),
            }
        self.label = self.names[random.integers(nodes)]
        self.model = bn.from_pgmpy(hand_written(definition).to_pgmpy(), label=self.label)

    def joints(self, evidence, target):
        """P(target state, evidence), for states, lists of states and likelihoods."""
        joint = self.joint
        for name, given in evidence.items():
            weights = given if isinstance(given, dict) else dict.fromkeys(given, 1)
            vector = np.array([weights.get(state, 0) for state in self.states[name]])
            joint = joint * vector.reshape([-1 if other == name else 1 for other in self.names])
        return np.einsum(joint, range(len(self.names)), [self.names.index(target)])

    def every_row(self):
        features = [name for name in self.names if name != self.label]
        rows = itertools.product(*([None, *self.states[name]] for name in features))
        return pd.DataFrame(list(rows), columns=features, dtype=object)


def mixed_table(seed=0, rows=300, missing=0.1):
    """A column of every kind, each of which says something about the label `y`."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, rows)
    words = np.array(["red", "green", "blue", "cyan", "pink", "grey", "gold", "teal"])
    frame = pd.DataFrame(
        {
            "colour": words[(y + random.integers(0, 2, rows)) % 4],
            "count": pd.array((y + random.integers(0, 3, rows)), dtype="Int64"),
            "flag": pd.array(random.random(rows) < 0.2 + 0.3 * y, dtype="boolean"),
            "size": (y + random.normal(size=rows) / 2).round(2),
            "height": (170 + 5 * y + random.normal(size=rows) * 4).round(1),
            "note": [" ".join(words[2 * label + random.integers(0, 4, 5)]) for label in y],
        }
    )
    return frame.mask(random.random(frame.shape) < missing).assign(y=np.array(list("pqr"))[y])


MIXED_NODES = {"height": "gaussian", "note": "text"}


def assert_same_tables(first, second):
    assert (first.label, first.features) == (second.label, second.features)
    for name in (first.label, *first.features):
        pd.testing.assert_frame_equal(first.cpd(name), second.cpd(name), rtol=1e-9, atol=1e-12)


def chain(length):
    """A model in which each feature depends on the one before, and rows of it with half of their cells missing."""
    random = np.random.default_rng(0)
    names = [f"x{at}" for at in range(length)]
    nodes = {name: {"parents": ["y", *names[max(at - 1, 0) : at]]} for at, name in enumerate(names)}
    rows = pd.DataFrame(random.choice(list("abc"), (40, length)), columns=names)
    model = bn.fit(rows.assign(y=list("pq") * 20), "y", nodes=nodes)
    return model, rows.mask(random.random(rows.shape) < 0.5)


def in_onnx(model, rows, folder):
    """The predictions and probabilities that ONNX Runtime gives a frame, with the model saved as model.onnx."""
    import onnxruntime

    def column(name, kind):
        if kind == "tensor(double)":
            return rows[[name]].to_numpy(float, na_value=np.nan)
        return np.array(["" if pd.isna(cell) else str(cell) for cell in rows[name]], object).reshape(-1, 1)

    bn.save(model, folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return session.run(None, {own.name: column(own.name, own.type) for own in session.get_inputs()})
