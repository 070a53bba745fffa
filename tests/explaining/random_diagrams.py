"""Seeded influence diagrams, as a model and as pyAgrum's, and a solver that goes through every world."""

import random
from dataclasses import dataclass
from itertools import product

import numpy as np

import bnclassify as bn


@dataclass
class Diagram:
    sizes: dict  # each node's number of states, with parents before their children
    parents: dict
    tables: dict  # of the chance nodes
    utilities: dict  # name -> parents, values

    @property
    def decisions(self):
        return [name for name in self.sizes if name not in self.tables]

    def states(self, name):
        return [f"s{at}" for at in range(self.sizes[name])]

    def nested(self, parents, values):
        if not parents:
            return values.tolist()
        return {
            state: self.nested(parents[1:], inner)
            for state, inner in zip(self.states(parents[0]), values, strict=True)
        }

    def model(self, **keys):
        nodes = {name: {"parents": parents} for name, parents in self.parents.items()}
        for name, node in nodes.items():
            if name in self.tables:
                node |= {
                    "states": self.states(name),
                    "probabilities": self.nested(node["parents"], self.tables[name]),
                }
            else:
                node["decision"] = self.states(name)
        utilities = {
            name: {"parents": parents, "values": self.nested(parents, values)}
            for name, (parents, values) in self.utilities.items()
        }
        return bn.load({"nodes": nodes, "utilities": utilities, **keys})

    def best_by_pyagrum(self):
        import pyagrum

        peer = pyagrum.InfluenceDiagram()
        for name, size in self.sizes.items():
            (peer.addChanceNode if name in self.tables else peer.addDecisionNode)(name, size)
        for name in self.utilities:
            peer.addUtilityNode(name)
        for name, parents in (self.parents | {name: one[0] for name, one in self.utilities.items()}).items():
            for parent in reversed(parents):  # its first parent changes fastest
                peer.addArc(parent, name)
        for name, table in self.tables.items():
            peer.cpt(name).fillWith(table.ravel().tolist())
        for name, (_, values) in self.utilities.items():
            peer.utility(name).fillWith(values.ravel().tolist())
        engine = pyagrum.ShaferShenoyLIMIDInference(peer)
        engine.addNoForgettingAssumption(self.decisions)
        engine.makeInference()
        return engine.MEU()["mean"]

    def best_by_every_world(self, evidence=None, peeked=()):
        """Sum and maximise the whole joint table, in the reverse order of what is seen and done."""
        names, evidence = list(self.sizes), evidence or {}
        worlds = list(product(*map(range, self.sizes.values())))

        def over_worlds(scope, table):
            cells = [table[tuple(world[names.index(name)] for name in scope)] for world in worlds]
            return np.reshape(cells, list(self.sizes.values())).astype(float)

        chances = np.prod(
            [over_worlds([*self.parents[name], name], table) for name, table in self.tables.items()], axis=0
        )
        for name in evidence.keys() & self.tables.keys():
            chances = chances * over_worlds([name], np.array(self.states(name)) == evidence[name])
        worths = chances * sum(over_worlds(*utility) for utility in self.utilities.values())
        order = dict.fromkeys(
            [*peeked, *(one for name in self.decisions for one in (*self.parents[name], name)), *names]
        )
        for name in reversed(order):
            axis = names.index(name)
            if name in self.tables:
                worths, chances = worths.sum(axis, keepdims=True), chances.sum(axis, keepdims=True)
            elif name in evidence:
                taken = [self.states(name).index(evidence[name])]
                worths, chances = worths.take(taken, axis), chances.take(taken, axis)
            else:
                worths, chances = worths.max(axis, keepdims=True), chances.max(axis, keepdims=True)
        return worths.item() / chances.item()

    def below(self, names):
        found = set(names)
        for name, parents in self.parents.items():
            found |= {name} if found & set(parents) else set()
        return found

    def some_evidence(self, seed):
        """A few decisions taken, and findings that could be known by then."""
        chance = random.Random(seed)
        taken = [name for name in self.decisions if chance.random() < 0.35]
        later = self.below(set(self.decisions) - set(taken))
        seen = [name for name in self.tables if name not in later and chance.random() < 0.4]
        return {name: chance.choice(self.states(name)) for name in (*taken, *seen)}


def random_diagram(seed, most_chances=6):
    """One to three decisions, and two to four utilities."""
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    kinds = ["D"] * chance.randint(1, 3) + ["C"] * chance.randint(2, most_chances)
    chance.shuffle(kinds)
    diagram = Diagram({}, {}, {}, {})
    for at, kind in enumerate(kinds):
        name, earlier = f"{kind}{at}", diagram.decisions
        parents = chance.sample(list(diagram.sizes), min(at, chance.randint(0, 2 if kind == "D" else 3)))
        if kind == "D" and earlier and diagram.below(earlier[-1:]).isdisjoint(parents):
            parents.append(earlier[-1])
        diagram.sizes[name], diagram.parents[name] = chance.randint(2, 3), parents
        if kind == "C":
            shape = [diagram.sizes[parent] for parent in parents]
            diagram.tables[name] = numbers.dirichlet([0.8] * diagram.sizes[name], shape)
    for at in range(chance.randint(2, 4)):
        parents = chance.sample(list(diagram.sizes), chance.randint(1, 3))
        diagram.utilities[f"U{at}"] = (
            parents,
            numbers.integers(-100, 100, [diagram.sizes[name] for name in parents]),
        )
    return diagram
