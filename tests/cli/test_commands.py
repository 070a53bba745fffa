import io
import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

import bnclassify as bn
from bnclassify.cli import COMMANDS
from tests.examples import D, mixed_table


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with table D, and its model by maximum likelihood."""
    monkeypatch.chdir(tmp_path)
    D.to_csv("d.csv", index=False)
    bn.save(bn.fit(D, "C", estimator="mle"), "d.yaml")
    return tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_json(run, command):
    result = run(command, "--help")
    assert result.code == 0
    assert "--json" in result.out


def test_query_prints_bars_and_both_hypotheses(run, models):
    result = run("query", models / "socrative.yaml", "Socrative=yes", "--show-work")
    assert (result.code, result.err) == (0, "")
    assert all(text in result.out for text in ("0.3 × 0.7 = 0.21", "62.5%  █", "MAP: NoPhone   ML: Phone"))


@pytest.mark.parametrize(
    ("evidence", "expected"), [("X=a", 2 / 3), ("X=a,b", 3 / 5), ("X=a:0.8,b:0.2", 9 / 14), ("X=", 3 / 5)]
)
def test_query_takes_every_kind_of_evidence(run, folder, evidence, expected):
    answer = json.loads(run("query", "d.yaml", evidence, "--json").out)
    assert answer["posterior"]["p"] == approx(expected)
    assert (answer["map"], answer["estimator"]) == ("p", "mle")


def test_names_may_hold_the_signs_of_the_syntax(run, folder):
    rows = {"y": [1, 2, 3], "a=b": ["<=5", "x,y", "1:30"], "n": [1, 6, 9]}
    bn.save(bn.fit(rows, "y", estimator="mle", nodes={"n": {"edges": [5, 7]}}), "odd.yaml")
    asked = ["a=b=<=5", "a=b=x,y", "a=b=1:30", "n=6.5", "n=(5, 7]:0.2,>7:0.8"]
    assert [json.loads(run("query", "odd.yaml", one, "--json").out)["map"] for one in asked] == [
        1,
        2,
        3,
        2,
        3,
    ]
    assert run("query", "odd.yaml", "n=6,5").out == run("query", "odd.yaml", "n=6.5").out
    assert (
        json.loads(run("query", "odd.yaml", "y=1,2", "--target", "n", "--json").out)["posterior"][">7"] == 0
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("query nowhere.yaml", "nowhere.yaml"),
        ("query d.yaml X=c", "The states are a, b"),
        ("query d.yaml X", "NODE=STATE"),
        ("query d.yaml X=a X=b", "twice"),
        ("query d.csv", "d.csv"),
        ("fit d.csv -o m.yaml", "--label"),
        ("fit d.csv --label Z -o m.yaml", "no column Z"),
        ("fit d.csv --label C -o m.txt", "End it in"),
        ("fit d.csv --label C -o no/m.yaml", "does not exist"),
        ("fit d.csv --label C --type X -o m.yaml", "COLUMN=TYPE"),
        ("fit d.yaml --estimator k2 -o m.yaml", "--data"),
        ("predict d.yaml nowhere.csv", "nowhere.csv"),
        ("evaluate d.yaml", "names no `data`"),
        ("sample d.yaml -n -1", "from 0 up"),
        ("convert d.yaml", "--output"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(run, folder, arguments, message):
    result = run(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not (folder / "m.yaml").exists()


def test_fit_takes_the_keywords_as_flags(run, folder):
    mixed_table().assign(w=2).to_csv("rows.csv", index=False, sep=";", decimal=",")
    flags = "--label y --estimator bdeu --equivalent-sample-size 3 --type height=gaussian --ignore note --weight w"
    assert run("fit", "rows.csv", *flags.split(), "--separator", ";", "-o", "m.yaml").code == 0
    estimator = {"name": "bdeu", "equivalent_sample_size": 3}
    expected = bn.fit(
        mixed_table().assign(w=2),
        "y",
        estimator=estimator,
        nodes={"height": "gaussian"},
        ignore="note",
        weight="w",
    )
    assert bn.load("m.yaml").predict_proba(mixed_table()).to_numpy() == approx(
        expected.predict_proba(mixed_table()).to_numpy()
    )


def test_fit_turns_a_model_to_be_fitted_into_one_that_stands_alone(run, folder, models):
    assert run("fit", models / "play_tennis.yaml", "-o", "m.yaml").code == 0
    assert "data" not in (folder / "m.yaml").read_text().replace("states_from: data", "")
    assert run("verify", "m.yaml", "--data", models / "data" / "play_tennis.csv").code == 0


def test_predict_keeps_the_rows_as_they_were_and_adds_the_answers(run, folder):
    (folder / "new.csv").write_text("id,Y,X,prediction\n007,,a,old\n1.10,v,z,old\n")
    result = run("predict", "d.yaml", "new.csv")
    rows = pd.read_csv(io.StringIO(result.out), dtype={"id": str})
    assert rows.columns.tolist() == ["id", "Y", "X", "prediction_input", "prediction", "p_p", "p_q"]
    assert rows[["id", "prediction"]].to_numpy().tolist() == [["007", "p"], ["1.10", "q"]]
    assert rows["p_p"].tolist() == approx([2 / 3, 0])
    assert "warning: new.csv has values that the model never saw" in result.err
    assert json.loads(run("predict", "d.yaml", "new.csv", "--json").out)[1]["p_q"] == 1


def test_predict_adds_the_decision_of_least_expected_cost(run, folder, models):
    (folder / "new.csv").write_text("Fever,Cough,Sneezing,Aches\nhigh,yes,no,yes\nno,no,no,no\n")
    rows = json.loads(run("predict", models / "flu.yaml", "new.csv", "--json").out)
    assert [row["decision"] for row in rows] == ["see a doctor", "carry on"]


def test_a_failed_prediction_leaves_the_old_output_whole(run, folder):
    (folder / "out.csv").write_text("precious")
    (folder / "new.csv").write_text("X,Y\nz,u\n")
    assert run("predict", "d.yaml", "new.csv", "--unknown", "error", "-o", "out.csv").code == 2
    assert (folder / "out.csv").read_text() == "precious"
    assert not list(folder.glob(".*"))


def test_verify_exits_with_1_when_any_model_fails(run, folder, models):
    (folder / "bad.yaml").write_text(
        (models / "socrative.yaml").read_text().replace("ml: Phone", "ml: NoPhone")
    )
    result = run("verify", "d.yaml", "bad.yaml", "--json")
    assert result.code == 1
    assert [report["passed"] for report in json.loads(result.out)] == [True, False]
    D[1:].to_csv("other.csv", index=False)
    assert [run("verify", "d.yaml", "--data", name).code for name in ("d.csv", "other.csv")] == [0, 1]


def test_verify_recounts_a_files_own_data_or_fits_the_given_one(run, folder, models):
    assert "recounted from the data" in run("verify", models / "play_tennis.yaml").out
    (folder / "plan.yaml").write_text("label: C")
    assert run("verify", "plan.yaml", "--data", "d.csv").code == 0


def test_describe_gives_tables_estimator_and_size(run, folder):
    text = run("describe", "--tables", "d.yaml", "--data", "d.csv").out
    assert all(part in text for part in ("Tables: mle", "P(X | C)", "0.6667", "Mutual information", "Pairs"))
    described = json.loads(run("describe", "d.yaml", "--json").out)
    assert described["size"] == {
        "values": 10,
        "free_parameters": 5,
        "joint_values": 8,
        "joint_free_parameters": 7,
    }
    assert described["tables"]["Y"] == [{"C": "p", "u": 1, "v": 0}, {"C": "q", "u": 0, "v": 1}]


def test_every_example_can_be_described_and_sampled(run, models):
    for path in models.glob("*.yaml"):
        assert "free parameters" in run("describe", path).out
        assert len(json.loads(run("sample", path, "-n", 3, "--seed", 0, "--json").out)) == 3


def test_update_and_forget_write_a_new_model(run, folder):
    (folder / "more.csv").write_text("C,X,Y\nq,a,u\n")
    assert run("update", "d.yaml", "more.csv", "-o", "more.yaml").code == 0
    assert bn.load("more.yaml").query()["p"] == approx(1 / 2)
    assert run("update", "more.yaml", "more.csv", "--forget").out == (folder / "d.yaml").read_text()


def test_evaluate_scores_a_model_or_cross_validates_a_table(run, folder):
    scored = json.loads(run("evaluate", "d.yaml", "d.csv", "--json").out)
    assert (scored["accuracy"], scored["baseline"]["accuracy"], scored["folds"]) == (1, 0.6, None)
    assert scored["confusion"] == {"p": {"p": 3, "q": 0}, "q": {"p": 0, "q": 2}}
    assert "by 2-fold" in run("evaluate", "d.csv", "--label", "C", "--folds", 2, "--plot", "plots.svg").out
    assert "<svg" in (folder / "plots.svg").read_text()


def test_a_name_cannot_send_escape_codes_to_the_terminal(run, folder):
    bn.save(bn.fit({"y": ["\x1b[2Jp", "[bold]q"]}, "y"), "odd.yaml")
    shown = run("query", "odd.yaml").out
    assert "\x1b" not in shown
    assert "[bold]q" in shown


def test_the_module_reads_standard_input_and_keeps_results_apart_from_warnings(folder):
    command = [sys.executable, "-m", "bnclassify", "predict", "d.yaml", "-"]
    done = subprocess.run(command, input="X\na\nb\n", capture_output=True, text=True)
    assert done.returncode == 0
    assert [line[:3] for line in done.stdout.splitlines()] == ["X,p", "a,p", "b,p"]
    assert done.stderr.startswith("warning: ")


def test_long_work_shows_a_progress_bar_only_on_a_terminal(run, folder, monkeypatch):
    monkeypatch.setattr("bnclassify.cli.progress_bars._PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    arguments = ("evaluate", "d.csv", "--label", "C", "--folds", 2)
    assert run(*arguments).err == ""
    screen, terminal = pty.openpty()
    with (
        os.fdopen(terminal, "w") as stream,
        os.fdopen(screen, "rb", 0) as shown,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", stream)
        assert run(*arguments).code == 0
        os.set_blocking(screen, False)
        assert b"Folds" in shown.read(100_000)


def test_predict_copies_the_columns_that_it_does_not_use(run, folder):
    (folder / "in.csv").write_text('X,Y,rooms,phone,note\na,u,"1,2",555 123,"1,200"\n')
    row = pd.read_csv(io.StringIO(run("predict", "d.yaml", "in.csv").out), dtype=str).iloc[0]
    assert row.tolist()[:6] == ["a", "u", "1,2", "555 123", "1,200", "p"]


@pytest.mark.parametrize(
    ("line", "message"), [(",", "this row is empty"), ("#win", "'#win' does not fill a row")]
)
def test_predict_names_a_row_that_it_leaves_out(run, folder, line, message):
    (folder / "in.csv").write_text(f"X,Y\na,u\n{line}\nb,v\n")
    result = run("predict", "d.yaml", "in.csv")
    assert f"in.csv:3: {message}" in result.err
    assert len(result.out.splitlines()) == 3


def test_an_extra_cell_in_every_row_is_not_dropped_in_silence(run, folder):
    (folder / "in.csv").write_text("c,weight\n1,61,5\n2,72,3\n3,80,1\n")
    assert "in.csv:2: each row has one cell more than the header" in run("fit", "in.csv", "--label", "c").err


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("evaluate tan.yaml d.csv --folds 2", 0, "every fold keeps its parents, smoothing strengths"),
        ("fit d.yaml --data d.csv --structure tan", 0, "`structure` can add no edge"),
        ("fit tan.yaml --data d.csv --estimator mle", 0, "an estimator of their own"),
        ("fit d.bif --data d.csv", 0, "hand-written, so the data changes none"),
        ("fit d.bif --data d.csv --structure tan", 0, "hand-written, so the data changes none"),
        ("evaluate d.bif d.csv --folds 2", 2, "nothing to fit in a fold"),
        ("fit d.csv --label C --structure tan --k 3", 2, "does not go with tan"),
        ("predict d.csv d.yaml", 2, "the model goes before it"),
        ("verify d.yaml --label Z", 2, "d.yaml: the label Z is not a node"),
    ],
)
def test_a_request_that_cannot_do_what_it_seems_to_says_so(run, folder, command, code, message):
    run("fit", "d.csv", "--label", "C", "--structure", "tan", "--estimator", "hierarchical", "-o", "tan.yaml")
    run("convert", "d.yaml", "-o", "d.bif")
    result = run(*command.split())
    assert (result.code, message in result.err) == (code, True), result.err


def test_a_label_completes_a_file_that_names_only_its_data(run, folder):
    (folder / "bare.yaml").write_text("data: d.csv\nestimator: mle\n")
    answer = json.loads(run("query", "bare.yaml", "X=b", "--label", "C", "--json").out)
    assert answer["posterior"] == approx({"p": 0.5, "q": 0.5})


def test_settling_one_column_of_a_file_without_nodes_keeps_the_others(run, folder):
    (folder / "plan.yaml").write_text("label: C\ndata: d.csv\n")
    assert "from 2 features" in run("fit", "plan.yaml", "--missing-state", "X", "-o", "m.yaml").out
