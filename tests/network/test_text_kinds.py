"""Both kinds of text node, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

import bnclassify as bn
from tests.examples import ENGINES, assert_same_tables, hand_written

PEERS = {"text": MultinomialNB, "bernoulli_text": BernoulliNB}
WORDS = ["the", "Free", "cash", "not", "good", "bad", "now", "call"]
messages = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)


def fitted(texts, labels, kind="bernoulli_text", **keys):
    nodes = {"m": {"type": kind, **keys}, "y": {"estimator": "mle"}}
    return bn.fit({"m": list(texts), "y": list(labels)}, "y", nodes=nodes)


def peer_posteriors(texts, labels, new, kind, ngrams=1, stop_words=None):
    words = CountVectorizer(ngram_range=(1, ngrams), stop_words=stop_words).fit(texts)
    return PEERS[kind]().fit(words.transform(texts), labels).predict_proba(words.transform(new))


@given(
    st.lists(messages, min_size=5, max_size=12),
    st.sampled_from(list(PEERS)),
    st.integers(1, 3),
    st.booleans(),
)
def test_posteriors_equal_scikit_learns(texts, kind, ngrams, has_stop_words):
    texts, new = ["good call", *texts[2:]], [*texts[:2], "words never seen"]
    labels = ["pq"[at % 2] for at in range(len(texts))]
    keys = {"ngrams": ngrams, "stop_words": ["the", "now"] if has_stop_words else None}
    model, expected = fitted(texts, labels, kind, **keys), peer_posteriors(texts, labels, new, kind, **keys)
    assert model.predict_proba({"m": new}).to_numpy() == approx(expected, abs=1e-9)
    assert list(model.query({"m": new[0]}, engine="compiled").values()) == approx(expected[0], abs=1e-9)


@pytest.mark.parametrize("kind", PEERS)
def test_real_messages_equal_scikit_learns(shared_data, kind):
    rows = pd.read_csv(shared_data / "text" / "sms-spam.csv.gz", keep_default_na=False)
    rows = rows[rows["message"].map(str.isascii)]
    train, new, keys = (
        rows[:1500],
        rows["message"][1500:1800],
        {"ngrams": 2, "stop_words": ["to", "you", "the"]},
    )
    model = fitted(train["message"], train["class"], kind, **keys)
    expected = peer_posteriors(train["message"], train["class"], new, kind, **keys)
    assert model.predict_proba(new.to_frame("m")).to_numpy() == approx(expected, abs=1e-9)


TEXTS, LABELS = ["free cash now", "call now", "good call", "not good", "free free call", "bad"], "pqqqpr"


@pytest.mark.parametrize("kind", PEERS)
def test_update_forget_and_merge_equal_one_fit(kind, reloaded):
    whole, first = fitted(TEXTS, LABELS, kind, ngrams=2), fitted(TEXTS[:3], LABELS[:3], kind, ngrams=2)
    rest = {"m": TEXTS[3:], "y": list(LABELS[3:])}
    assert bn.update(reloaded(first), rest) == whole
    assert_same_tables(bn.merge(first, fitted(rest["m"], rest["y"], kind, ngrams=2)), whole)
    assert bn.forget(whole, rest) == first


def test_forgetting_a_message_that_was_never_counted_is_refused():
    model = fitted(["aa bb", "aa bb", "cc"], "ppq")
    with pytest.raises(bn.DataError, match="cannot be forgotten"):
        bn.forget(model, {"m": ["aa"], "y": ["p"]})


def test_a_gap_is_no_evidence_but_a_message_without_known_words_is():
    model = fitted(["aa", "bb cc"], "pq")
    # p: (1/3)(2/3)(2/3) against q: (2/3)(1/3)(1/3)
    assert model.predict_proba({"m": [None, "zz"]})["p"].tolist() == approx([0.5, 2 / 3])


def test_the_weights_of_present_and_absent_words_add_up():
    explanation = bn.explain(fitted(["aa", "bb cc"], "pq"), {"m": "aa aa"})
    weights = {weight.value: weight.weight for weight in explanation.weights}
    assert weights == approx({"aa": np.log(2), "(the words that it lacks)": np.log(4)})


def test_without_smoothing_a_word_that_every_message_had_is_required():
    model = fitted(["aa bb", "aa", "bb"], "ppq", estimator="mle")
    for engine in ENGINES:
        assert dict(model.query({"m": "bb"}, engine=engine)) == {"p": 0, "q": 1}


def test_a_hand_written_row_need_not_sum_to_one():
    words = {
        "type": "bernoulli_text",
        "probabilities": {"p": {"free": 0.8, "hi": 0.5}, "q": {"free": 0.1, "hi": 0.9}},
    }
    model = hand_written({"y": {"probabilities": {"p": 0.5, "q": 0.5}}, "m": words}, "y")
    assert model.query({"m": "Free!"})["p"] == approx(0.8 * 0.5 / (0.8 * 0.5 + 0.1 * 0.1))
    assert bn.verify(model).passed
    assert model.sample(2000, seed=0)["m"].str.contains("free").mean() == approx(0.45, abs=0.03)


def test_the_name_of_a_language_is_not_taken_for_a_stop_word():
    with pytest.raises(bn.DefinitionError, match="stop_words of m must be a list"):
        fitted(TEXTS, LABELS, stop_words="english")


def test_a_pictograph_is_a_word_and_does_not_break_a_run():
    model = fitted(["the film😍 ended", "the film 😡 ended 👎🏽"], ["good", "bad"], ngrams=2)
    assert {"😍", "😡", "👎", "film ended"} <= set(model.states("m"))
    assert model.predict({"m": ["😍😍", "👎🏻"]}).tolist() == ["good", "bad"]
    assert bn.verify(
        model, {"m": ["the film😍 ended", "the film 😡 ended 👎🏽"], "y": ["good", "bad"]}
    ).passed


def test_no_run_joins_a_character_to_a_pair():
    words = fitted(["免费现", "ok"], ["p", "q"], ngrams=2).states("m")
    assert set(words) == {"免", "费", "现", "免 费", "费 现", "免费", "费现", "免费 费现", "ok"}


def test_stop_words_are_cut_as_messages_are():
    model = fitted(["I don't know", "we don’t go"], ["p", "q"], stop_words=["Don't"])
    assert set(model.states("m")) == {"know", "we", "go"}
