"""The analyst's changes to a card: groups, a refit that keeps the other lines, and hand edits of its file."""

import math
from dataclasses import replace

import numpy as np
import pytest
import yaml

import bnclassify as bn
from bnclassify import model as model_module
from bnclassify.explaining import effects
from bnclassify.model import network_of
from tests.scorecards.applicants import lines_of, loans, log_odds

pytestmark = pytest.mark.slow  # each test fits a card, and many verify it

FRAME = loans()[0].drop(columns="twin")
FRAME["home"] = np.where(
    (FRAME.y == "bad") ^ (FRAME.index % 3 == 0), "rents", np.where(FRAME.index % 2, "owns", "lodges")
)
FRAME.loc[FRAME.index % 15 == 0, ["home", "age"]] = None


@pytest.fixture(scope="module")
def card():
    costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    nodes = {"late": {"reason": {"code": "R2", "text": "Late payments"}}}
    return bn.fit(FRAME, "y", structure="scorecard", points={"pdo": 40}, costs=costs, nodes=nodes)


@pytest.fixture
def edited_file(card, tmp_path):
    """Saves the card, lets a function change its keys as a text editor would, and gives the path."""

    def edited_file(change):
        bn.save(card, path := tmp_path / "card.yaml")
        keys = yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)
        change(keys)
        path.write_text(yaml.safe_dump(keys, sort_keys=False), encoding="utf-8")
        return path

    return edited_file


def sets_of(model, name):
    return {frozenset(line.names) for line in bn.scorecard(model).lines[name]}


def test_a_refit_changes_what_was_asked_and_keeps_every_other_line_and_setting(card):
    other = loans(seed=1)[0].assign(home=FRAME.home)
    again = bn.fit(other, structure=card, nodes={"age": {"edges": [30, 65]}}, ignore="home")
    assert list(lines_of(again, "age")) == ["<=30", ">30 to 65", ">65", "(missing)"]
    assert set(again.features) == set(card.features) - {"home"}
    assert again.states("income") == card.states("income")
    # Two lines that come out equal are printed as one.
    assert all(any(old <= new for new in sets_of(again, "job")) for old in sets_of(card, "job"))
    assert len(sets_of(again, "job")) >= len(sets_of(card, "job")) - 1
    assert list(lines_of(again, "late")) == [*list(lines_of(card, "late"))[:-1], "3 to 6"]  # 6 is new
    assert lines_of(again, "income") != lines_of(card, "income")
    old, new = network_of(card), network_of(again)
    assert (new.points, new.costs, new.nodes["late"].reason) == (
        old.points,
        old.costs,
        old.nodes["late"].reason,
    )
    assert again.query({"home": "owns"}, engine="compiled") == again.query(engine="compiled")
    assert bn.verify(again, other).passed


def test_a_refit_on_the_same_rows_moves_no_line_by_more_than_its_error(card):
    before, after = (
        bn.scorecard(one).to_frame().set_index(["node", "state"])
        for one in (card, bn.fit(FRAME, structure=card))
    )
    assert ((after.weight - before.weight).abs() <= before.error.fillna(0) + 0.02).all()


def test_two_refits_of_one_card_can_be_merged(card):
    first, second = (bn.fit(rows, structure=card) for rows in (FRAME[:1500], FRAME[1500:]))
    assert log_odds(bn.merge(first, second), FRAME) == pytest.approx(log_odds(first, FRAME))


def test_a_printed_range_of_numbers_can_be_grouped_and_has_one_error_however_it_came_about(card, reloaded):
    *others, before_last, last = lines_of(card, "late")
    assert " to " in last
    model = reloaded(bn.fit(FRAME, structure=card, nodes={"late": {"groups": [[before_last, last]]}}))
    assert list(lines_of(model, "late")) == [*others, f"{before_last} to {last.split()[-1]}"]
    # The risk is U-shaped in age, so the young and the middle-aged come out equal.
    cut, whole = (
        bn.scorecard(
            bn.fit(FRAME, structure=card, nodes={"age": {"edges": edges, "monotone": "increasing"}})
        ).lines["age"]
        for edges in ([22, 70], [70])
    )
    assert (cut[0].text, cut[0].error) == ("<=70", pytest.approx(whole[0].error, rel=0.1))


def test_a_hand_edit_and_fit_give_the_card_that_python_does(card, edited_file, run, tmp_path):
    changes = {"age": {"edges": [30, 65]}, "job": {"groups": [["a", "b"]]}}

    def change(keys):
        del keys["nodes"]["income"]
        for name, settings in changes.items():
            keys["nodes"][name] |= settings

    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    assert (
        run("fit", edited_file(change), "--data", tmp_path / "rows.csv", "-o", tmp_path / "new.yaml").code
        == 0
    )
    ours = bn.fit(tmp_path / "rows.csv", structure=card, nodes=changes, ignore="income")
    assert bn.scorecard(bn.load(tmp_path / "new.yaml")).to_frame().equals(bn.scorecard(ours).to_frame())


def test_groups_share_a_line_and_the_other_categories_keep_theirs(card, reloaded):
    groups = {"job": {"groups": [["a", "b"], ["c"]]}, "home": {"groups": [["owns", "(missing)"]]}}
    model = reloaded(bn.fit(FRAME, structure=card, nodes=groups))
    points = bn.scorecard(model).to_frame().set_index(["node", "state"]).points
    assert points["job", "a"] == points["job", "b"]
    assert {"owns", "(missing)"} in sets_of(model, "home")
    for line in sets_of(card, "job"):
        assert len({points["job", state] for state in line - set("abc")}) <= 1
    routes = bn.verify(model, FRAME).to_frame()
    assert (routes.failed.sum(), routes.compared["groups, for every row"]) == (0, 2)


def test_two_bins_are_merged_by_the_names_that_the_card_prints_and_stay_so(card):
    first, second, *others = lines_of(card, "income")
    model = bn.fit(FRAME, structure=card, nodes={"income": {"groups": [[first, second]]}})
    merged = ["<=" + second.split(" to ")[1], *others]
    assert list(lines_of(model, "income")) == merged
    again = bn.fit(FRAME, structure=model, nodes={"income": {"groups": [others[-2:]]}})
    assert list(lines_of(again, "income")) == [*merged[:-2], others[-2].split(" to ")[0]]


def test_groups_hold_in_a_first_fit_and_may_join_bins_that_lie_apart():
    nodes = {"age": {"edges": [30, 65], "groups": [[20, 70]]}, "late": {"groups": [[0, "(missing)"]]}}
    model = bn.fit(FRAME, "y", structure="scorecard", nodes=nodes)
    assert list(lines_of(model, "age")) == ["<=30, >65", ">30 to 65", "(missing)"]
    assert next(iter(lines_of(model, "late"))) == "0, (missing)"
    assert bn.verify(model, FRAME).passed


def test_a_state_that_is_forgotten_leaves_its_group(card, reloaded):
    model = bn.fit(FRAME, structure=card, nodes={"job": {"groups": [["a", "l"]]}})
    assert network_of(reloaded(bn.forget(model, FRAME[FRAME.job == "l"]))).nodes["job"].groups == (("a",),)


def test_a_feature_is_added_and_bins_or_lines_are_found_afresh_on_request(card):
    coarse = bn.fit(
        FRAME,
        structure=card,
        nodes={"income": {"edges": [20000]}, "job": {"groups": [["a", "b"]]}},
        ignore="age",
    )
    model = bn.fit(
        FRAME, structure=coarse, nodes={"income": {"edges": None}, "job": {"groups": []}, "age": {}}
    )
    assert len(lines_of(model, "income")) > 4
    assert not any({"a", "b"} <= line for line in sets_of(model, "job"))
    assert "age" in model.features
    assert "age" not in network_of(model).left_out


def test_the_graph_of_a_card_can_still_be_counted(card):
    counted = bn.fit(FRAME, structure=card, discriminative=False)
    assert not network_of(counted).is_tuned
    assert [counted.parents(name) for name in card.nodes] == [card.parents(name) for name in card.nodes]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"nodes": {"job": {"groups": [["a", "zz"]]}}}, "name zz, which is no state of it"),
        ({"nodes": {"job": {"groups": [["a", "b"], ["b", "c"]]}}}, "b is in two groups of job"),
        ({"nodes": {"job": {"groups": ["a", "b"]}}}, r"as in \[\[a, b\], \[c, d\]\]"),
        ({"nodes": {"late": {"groups": [[0, 2]]}}}, "must be neighbours"),
        ({"nodes": {"age": {"edges": None, "groups": [[20, 30]]}}}, "has yet to find its bins"),
        ({"nodes": {"home": {"groups": [["owns", "(missing)"]], "missing": "unknown"}}}, "cannot be unknown"),
        (
            {"nodes": {"job": {"groups": [["a", "b"]]}}, "structure": "tan", "label": "y"},
            "for a feature of a card",
        ),
        ({"positive": "good"}, "directions of this card are about bad"),
    ],
)
def test_a_change_that_cannot_hold_is_refused(card, keywords, message):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.fit(FRAME, **{"structure": card} | keywords)


def with_weights(name, change):
    def edit(keys):
        row = keys["nodes"][name]["terms"]["weights"]["bad"]
        row[:] = map(str, change(list(map(float, row))))

    return edit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            with_weights("income", lambda row: [row[1] - 0.1, *row[1:]]),
            "income is marked decreasing, but the risk",
        ),
        (with_weights("age", lambda row: [at % 2 for at in range(len(row))]), "age may turn once"),
        (lambda keys: keys.update(positive="good"), "is marked .*creasing, but the risk of good"),
        (
            lambda keys: keys["nodes"]["job"].update(groups=[["a", "b"]]),
            "a, b are a group of job, but .* fit it again",
        ),
        (lambda keys: keys["nodes"]["job"]["states"].reverse(), "states of job have changed"),
        (lambda keys: keys["nodes"]["income"]["edges"].insert(0, 1), "edges of income have changed"),
        (lambda keys: keys["nodes"]["income"]["edges"].__setitem__(0, 1), "edges of income have changed"),
    ],
)
def test_a_hand_edit_that_breaks_what_the_file_says_is_an_error_on_its_line(edited_file, change, message):
    with pytest.raises(bn.DefinitionError, match=rf"card.yaml:\d+: .*{message}"):
        bn.load(edited_file(change))


@pytest.mark.parametrize("weight", [3.0, 0.0])
def test_a_weight_that_is_edited_moves_just_its_line_to_whole_points_and_loses_its_error(
    card, edited_file, weight
):
    model = bn.load(edited_file(with_weights("home", lambda row: [weight, *row[1:]])))
    before, after = (bn.scorecard(one).to_frame().set_index(["node", "state"]) for one in (card, model))
    assert after.points.compare(before.points).self.to_dict() == {
        ("home", "lodges"): round(-40 * weight / math.log(2))
    }
    assert after.error.isna().groupby("node").all().to_dict() == {
        name: name == "home" for name in card.features
    }
    scores = bn.scorecard(model).points(FRAME).sum(axis=1).to_numpy(float) + bn.scorecard(card).base
    assert log_odds(model, FRAME) == pytest.approx(math.log(1 / 50) - (scores - 600) * math.log(2) / 40)
    assert bn.verify(model, FRAME).passed


def test_an_older_card_with_a_broken_direction_opens_and_does_not_print(models):
    text = (models.parent / "tests/released/format-3/scorecard.yaml").read_text(encoding="utf-8")
    model = bn.loads(text.replace("[-0.953, -0.16,", "[0.953, -0.16,"))
    with pytest.raises(bn.DefinitionError, match="debt_ratio is marked increasing"):
        bn.scorecard(model)


def test_a_card_prints_no_rows_that_it_did_not_count():
    frame = loans(1000)[0]
    card = bn.fit(frame, "y", structure="scorecard", features=["income", "twin"])
    child, parent = sorted(card.features, key=lambda name: -len(card.parents(name)))
    model = bn.update(card, frame[:100].assign(**{parent: None}))
    rows = bn.scorecard(model).to_frame().groupby("node").rows.sum(min_count=1)
    assert (np.isnan(rows[child]), rows[parent]) == (True, 1000)
    assert "are not known" in str(bn.scorecard(model))


def failed_routes(network, data=None):
    return {failure.route for failure in bn.verify(bn.Model(network), data).failures}


def planted(card, name, weights, **settings):
    node = network_of(card).nodes[name]
    table = replace(node.table, weights=np.array([weights(node.table.weights[0]), node.table.weights[1]]))
    return network_of(card).with_nodes([replace(node, table=table, **settings)])


def test_verify_catches_planted_faults_in_the_turn_the_groups_the_whole_points_and_the_lines(
    card, monkeypatch
):
    assert failed_routes(planted(card, "age", lambda row: np.arange(len(row)) % 2)) == {
        "one turn, for every row"
    }
    assert failed_routes(planted(card, "job", np.array, groups=(("a", "b"),))) == {"groups, for every row"}
    with monkeypatch.context() as patch:
        patch.setattr(model_module, "with_whole_points", lambda network: network)
        assert failed_routes(planted(card, "job", lambda row: row + 1e-4)) == {"whole points"}
    monkeypatch.setattr(effects, "_scaled_to_all_rows", lambda network, node, counts: counts + 1)
    assert failed_routes(network_of(card), FRAME) == {"lines, recounted from the data"}


def test_a_cards_picture_has_its_points(card):
    assert ">points<" in bn.draw(bn.scorecard(card)).svg
    assert ">points<" not in bn.draw(bn.effects(card)).svg


def test_a_refit_claims_no_held_out_loss_since_its_lines_have_seen_the_rows(card, run, tmp_path):
    bn.save(card, tmp_path / "card.yaml")
    FRAME.to_csv(rows := tmp_path / "rows.csv", index=False)
    first = run("fit", rows, "--label", "y", "--structure", "scorecard", "-o", tmp_path / "first.yaml")
    again = run("fit", tmp_path / "card.yaml", "--data", rows, "-o", tmp_path / "again.yaml")
    assert ("Log loss" in first.out, "Log loss" in again.out, again.code) == (True, False, 0)
