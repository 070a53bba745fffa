"""The public networks, against pyAgrum."""

import gzip
import random
import re
import warnings
from functools import cache

import numpy as np
import pytest

import bnclassify as bn

NETWORKS = (
    "alarm andes asia cancer child earthquake hailfinder hepar2 insurance link munin1 pigs sachs survey "
    "water win95pts"
)
FILES = [
    *(f"networks/{name}.bif.gz" for name in NETWORKS.split()),
    *(f"foreign/bnlearn-{name}.net" for name in ("alarm", "asia", "child")),
    *(f"foreign/genie-{name}.xdsl" for name in ("alarm", "hailfinder", "hepar2", "win95pts")),
    *(
        f"foreign/{name}"
        for name in ("hugin-golf.net", "javabayes-dog.bif", "javabayes-dog.xml", "smile-sample.xdsl")
    ),
]
NOT_READ_BY_PYAGRUM = ("networks/child.bif.gz", "foreign/javabayes-dog.bif", "foreign/javabayes-dog.xml")
SUFFIXES = (".bif", ".bifxml", ".xdsl", ".net")


@cache
def loaded(path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*renormalised")
        return bn.load(path)


def for_pyagrum(xdsl):
    """The file with its parents reversed: pyAgrum takes the first to change fastest, and GeNIe the last.

    The test of networks that are published in two formats shows GeNIe's order.
    """
    return re.sub(rb"(?<=<parents>)[^<]*", lambda match: b" ".join(match[0].split()[::-1]), xdsl)


def assert_same_answers(model, path, queries=6):
    """Compare with pyAgrum. States are matched by position, since a file may hold stand-ins for their names."""
    gum = pytest.importorskip("pyagrum")
    if path.suffix == ".xdsl":
        path.write_bytes(for_pyagrum(path.read_bytes()))
    theirs, chooser = gum.loadBN(str(path)), random.Random(0)
    for node in theirs.nodes():
        theirs.cpt(node).normalizeAsCPT()  # pyAgrum takes rounded rows as they are
    for row in model.sample(queries, seed=0).to_dict("records"):
        target, *seen = chooser.sample(list(row), min(len(row), 5))
        engine = gum.LazyPropagation(theirs)
        engine.setTargets({target})
        engine.setEvidence({name: list(model.states(name)).index(row[name]) for name in seen})
        for ours in ("elimination", "compiled"):
            answer = model.query({name: row[name] for name in seen}, target=target, engine=ours)
            np.testing.assert_allclose(
                list(answer.values()), engine.posterior(target).tolist(), atol=1e-6, rtol=0
            )


@pytest.mark.parametrize("name", [name for name in FILES if name not in NOT_READ_BY_PYAGRUM])
def test_seeded_queries_agree_with_pyagrum_on_the_same_file(shared_data, tmp_path, name):
    content = (shared_data / name).read_bytes()
    if name.endswith(".gz"):
        content = gzip.decompress(content)
    # pyAgrum names an XDSL node by its caption, which need not be unique, so each caption becomes the id.
    content = re.sub(rb'(<node id="(\w+)">\s*<name>)[^<]*', rb"\1\2", content)
    path = tmp_path / name.partition("/")[2].removesuffix(".gz")
    path.write_bytes(content)
    assert_same_answers(loaded(shared_data / name), path)


@pytest.mark.parametrize("name", ["hailfinder", "hepar2", "win95pts"])
def test_genies_files_hold_the_same_tables_as_their_bif_twins(shared_data, name):
    xdsl, bif = (
        loaded(shared_data / file) for file in (f"foreign/genie-{name}.xdsl", f"networks/{name}.bif.gz")
    )
    assert set(xdsl.features) == set(bif.features)
    for node in bif.features:
        assert xdsl.cpd(node).index.names == bif.cpd(node).index.names
        np.testing.assert_allclose(xdsl.cpd(node), bif.cpd(node), atol=1e-5)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "name", [*NOT_READ_BY_PYAGRUM[:2], "networks/hailfinder.bif.gz", "foreign/hugin-golf.net"]
)
def test_we_and_pyagrum_read_back_what_we_write(shared_data, tmp_path, name, suffix):
    model, path = loaded(shared_data / name), tmp_path / f"written{suffix}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot hold every name")
        bn.save(model, path)
    back = bn.load(path)
    assert all(back.cpd(node).equals(model.cpd(node)) for node in model.features)
    if suffix != ".net" or "dog" not in name:  # NET needs stand-ins for the names of those nodes
        assert_same_answers(model, path, queries=2)


@pytest.mark.parametrize("name", ["javabayes-dog.bif", "javabayes-dog.xml"])
def test_the_dog_problem_gives_charniaks_answer(shared_data, name):
    # P(no bark | out) = 0.01 × 0.3069 + 0.99 × 0.369, and P(no bark | home) = 0.01 × 0.3207 + 0.99 × 0.783
    joints = [0.15 * 0.6 * 0.368379, 0.85 * 0.05 * 0.778377]
    answer = loaded(shared_data / "foreign" / name).query(
        {"light-on": "true", "hear-bark": "false"}, target="family-out"
    )
    assert list(answer.joint.values()) == pytest.approx(joints, abs=1e-12)


# The files from bnlearn and GeNIe hold networks that are in the list already.
@pytest.mark.parametrize("name", [name for name in FILES if "bnlearn-" not in name and "genie-" not in name])
def test_verify_passes_and_leaves_no_case_out(shared_data, name):
    result = bn.verify(loaded(shared_data / name))
    assert result.passed, result
    compared = result.to_frame()["compared"]
    assert compared["variable elimination"] == compared["compiled engine"] == result.cases > 0
