"""Networks with one gate over many causes."""

import bnclassify as bn

BINARY = {"states": ["yes", "no"]}


def causes(count, prior=0.02):
    return {f"C{at}": BINARY | {"probabilities": prior} for at in range(count)}


def link(at):
    return round(0.10 + 0.02 * (at % 40), 2)


def noisy_or(count, **keys):
    links = {f"C{at}": {"yes": link(at)} for at in range(count)}
    return bn.load({"nodes": causes(count) | {"E": BINARY | {"noisy_or": links, "leak": 0.01}}, **keys})


def at_least(needed, count, prior=0.1, **keys):
    gate = {"count": needed, "of": dict.fromkeys(causes(count), "yes")}
    return bn.load({"nodes": causes(count, prior) | {"E": BINARY | {"at_least": gate}}, **keys})
