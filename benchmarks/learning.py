"""EM and structure search on rows drawn from the public networks, beside pyAgrum and pgmpy.

Run alone, it prints what unlabelled rows do to a model with 50 labelled ones.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from networks import FOLDER, both_networks
from workload import best, faster, within

import bnclassify as bn

SEMI_SUPERVISED = (
    "text/sms-spam",
    *(f"tables/{name}" for name in ("breast-w", "credit-g", "mushroom", "pendigits", "splice")),
)
LABELLED, DRAWS = 50, 10


def timed(work):
    """The result and the processor time of work that is too slow to repeat."""
    results = []
    return best(lambda: results.append(work()), 1), results[0]


def graph_of(model):
    graph = model.to_networkx()
    return {name: {"parents": list(graph.pred[name]), "states": model.states(name)} for name in graph}


def em():
    for name, count in (("asia", 5000), ("alarm", 300)):
        yield _gaps(name, count)
    yield _hidden_node()


def _gaps(name, count):
    """Both sides' tables are scored by pyAgrum, on the cells that the rows have."""
    import pyagrum

    truth, template = both_networks(name)
    rows = truth.sample(count, seed=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    ours, model = timed(partial(bn.fit, rows, nodes=graph_of(truth), estimator="mle", em=True))
    learner = pyagrum.BNLearner(rows.astype(object).fillna("?"), template, ["?"])
    learner.setNumberOfThreads(1)
    theirs, fitted = timed(
        partial(learner.useSmoothingPrior(1e-6).useEM(1e-4).learnParameters, template.dag())
    )
    peer_score = _log_likelihood(fitted, rows)
    for node in template.names():
        table = model.cpd(node)
        for setting, row in zip(table.index, table.to_numpy().tolist(), strict=True):
            states = setting if isinstance(setting, tuple) else [setting]
            fitted.cpt(node)[
                {parent: state for parent, state in zip(table.index.names, states, strict=True) if parent}
            ] = row
    *line, speed = faster(f"EM, {count:,} rows of {name} with a fifth hidden", "pyAgrum's EM", ours, theirs)
    return *line, f"{speed}; log likelihood {_log_likelihood(fitted, rows):,.1f} to its {peer_score:,.1f}"


def _log_likelihood(network, rows):
    import pyagrum

    engine, total = pyagrum.LazyPropagation(network), 0.0
    for row in rows.to_dict("records"):
        engine.setEvidence({name: state for name, state in row.items() if isinstance(state, str)})
        total += np.log(engine.evidenceProbability())
    return total


def _hidden_node(count=5000, steps=20):
    """One start and the same number of steps on each side."""
    from pgmpy.estimators import ExpectationMaximization
    from pgmpy.models import DiscreteBayesianNetwork

    truth = bn.load(FOLDER / "child.bif.gz")
    rows, nodes = truth.sample(count, seed=0).drop(columns="Disease").astype(object), graph_of(truth)
    nodes["Disease"]["hidden"] = True
    settings = {"iterations": steps, "restarts": 1}
    ours = best(partial(bn.fit, rows, nodes=nodes, estimator="mle", em=settings), 2)
    peer = ExpectationMaximization(
        DiscreteBayesianNetwork(truth.to_networkx().edges, latents={"Disease"}), rows
    )
    sizes = {"Disease": len(truth.states("Disease"))}
    # One step of pgmpy's takes most of a minute, so two stand for the twenty.
    theirs, _ = timed(partial(peer.get_parameters, sizes, max_iter=2, atol=0, seed=0, show_progress=False))
    return faster("one step of EM, child with Disease hidden", "pgmpy's EM", ours / steps, theirs / 2)


def search(count=10_000):
    """Every graph is scored by pgmpy's BIC. An edge counts as found whichever way it points."""
    import pyagrum
    from pgmpy.estimators import BIC, HillClimbSearch

    for name in ("child", "insurance", "alarm"):
        truth = bn.load(FOLDER / f"{name}.bif.gz")
        rows = truth.sample(count, seed=0).astype(object)
        oracle, true = BIC(rows), set(map(frozenset, truth.to_networkx().edges))

        def report(edges, oracle=oracle, true=true, rows=rows):
            score = sum(oracle.local_score(child, [a for a, b in edges if b == child]) for child in rows)
            found = set(map(frozenset, edges))
            return f"{score:,.0f}, edges {len(found & true)}/{len(true - found)}/{len(found - true)}"

        fit = partial(bn.fit, rows, structure={"name": "search", "score": "bic"})
        ours, own = best(fit, 3), report(list(fit().to_networkx().edges))
        theirs, graph = timed(partial(HillClimbSearch(rows).estimate, "bic-d", show_progress=False))
        learner = pyagrum.BNLearner(rows)  # its methods do not keep it alive
        learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
        learner.setNumberOfThreads(1)
        agrum, dag = timed(learner.learnDAG)
        arcs = [tuple(map(learner.nameFromId, arc)) for arc in dag.arcs()]
        for peer, time, edges in (("pgmpy", theirs, list(graph.edges)), ("pyAgrum", agrum, arcs)):
            *line, speed = faster(f"`search`, {name}", f"{peer}'s hill climbing", ours, time)
            yield *line, f"{speed}; BIC {own}, to its {report(edges)}"


def search_growth(rows=5000):
    """Each column mostly copies an earlier one. Ten times the columns have a hundred times the pairs."""

    def time_of(width):
        random = np.random.default_rng(0)
        columns = [random.integers(3, size=rows)]
        for at in range(1, width):
            columns.append(
                np.where(
                    random.random(rows) < 0.6, columns[random.integers(at)], random.integers(3, size=rows)
                )
            )
        table = pd.DataFrame(np.array(list("abc"))[np.array(columns).T]).add_prefix("x")
        return best(partial(bn.fit, table, structure="search"), 2)

    yield within("`search`, 500 columns", "our own on 50", time_of(500), time_of(50))


def unlabelled():
    """Each draw tests on a random third of the rows."""
    print(
        "| table | unlabelled rows | accuracy without them | with them | log loss without | with | draws helped |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in SEMI_SUPERVISED:
        table, scores = pd.read_csv(FOLDER.parent / f"{name}.csv.gz"), []
        for seed in range(DRAWS):
            rows = table.sample(frac=1, random_state=seed).reset_index(drop=True)
            test, train = rows[: len(rows) // 3], rows[len(rows) // 3 :]
            partly = train.assign(
                **{"class": train["class"].astype(str).mask(np.arange(len(train)) >= LABELLED)}
            )
            found = [bn.evaluate(bn.fit(partly, "class", em=em), test) for em in (False, True)]
            scores.append([*(one.accuracy for one in found), *(one.log_loss for one in found)])
        before, after, loss_before, loss_after = np.mean(scores, axis=0)
        helped = sum(second > first for first, second, *_ in scores)
        print(
            f"| {name.split('/')[1]} | {len(train) - LABELLED:,} | {before:.1%} | {after:.1%} | {loss_before:.2f} "
            f"| {loss_after:.2f} | {helped} of {DRAWS} |",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    unlabelled()
