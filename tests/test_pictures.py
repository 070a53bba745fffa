import math
from xml.etree import ElementTree

import pytest

import bnclassify as bn
from bnclassify.assessing.evaluation_plots import evaluation_plots
from bnclassify.explaining.plots.tornado import tornado
from bnclassify.explaining.plots.waterfall import waterfall


def spans(axes):
    return [end for bar in axes.patches for end in (bar.get_x(), bar.get_x() + bar.get_width())]


def texts(picture):
    return [
        text.text for text in ElementTree.fromstring(picture.svg).iter("{http://www.w3.org/2000/svg}text")
    ]


def test_each_step_of_a_waterfall_starts_where_the_last_ended(models):
    figure = waterfall(bn.explain(bn.load(models / "socrative.yaml"), {"Socrative": "yes"}))
    prior, posterior = math.log(7 / 3), math.log(5 / 3)
    assert spans(figure.axes[0]) == pytest.approx([0, prior, prior, posterior, 0, posterior])


def test_a_tornados_bars_run_from_the_posterior_to_where_the_entry_takes_it(models):
    figure = tornado(bn.sensitivity(bn.load(models / "socrative.yaml"), {"Socrative": "yes"}, top=1))
    assert spans(figure.axes[0]) == pytest.approx([62.5, 100 * 35 / 45.5, 62.5, 100 * 35 / 77])


def test_a_certain_answer_can_be_plotted(models):
    golf = bn.load(models / "golf.yaml")
    assert "+∞" in texts(bn.draw(bn.explain(golf, {"outlook": "overcast"})))
    assert "posterior of yes (%)" in texts(bn.draw(bn.sensitivity(golf, {"outlook": "overcast"})))


def test_names_in_a_plot_are_not_read_as_maths_or_markup():
    model = bn.fit({"C": ["$p", "q$"], "<b>x</b>": [r"$\nope$", "b"]}, label="C")
    evidence = {"<b>x</b>": r"$\nope$"}
    assert r"<b>x</b> = $\nope$" in texts(bn.draw(bn.explain(model, evidence)))
    assert r"P(<b>x</b>=$\nope$ | C=$p)" in texts(bn.draw(bn.sensitivity(model, evidence)))


def test_an_evaluation_shows_its_confusion_roc_and_calibration():
    table = {"C": list("pppqq"), "X": list("aabbb")}
    figure = evaluation_plots(bn.evaluate(bn.fit(table, label="C", estimator="mle"), table))
    confusion, roc, _, calibration = figure.axes
    assert [text.get_text() for text in confusion.texts] == ["2", "1", "0", "2"]
    assert roc.lines[0].get_xydata().ravel().tolist() == pytest.approx([0, 0, 1 / 3, 1, 1, 1])
    assert calibration.lines[0].get_xydata().ravel().tolist() == pytest.approx([0, 0, 2 / 3, 2 / 3])


def test_an_evaluation_on_rows_of_one_label_says_that_it_has_no_roc(models):
    result = bn.evaluate(bn.load(models / "socrative.yaml"), {"Owner": ["Phone"], "Socrative": ["yes"]})
    assert "ROC (needs rows of two labels)" in texts(bn.draw(result))
