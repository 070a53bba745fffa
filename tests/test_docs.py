"""The examples in the README, the docs and the docstrings, run in a scratch folder with a copy of models/."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest

import bnclassify as bn
from bnclassify.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SLOW_PAGES = ("fit-a-table.md", "scorecard.md")
BLOCK = re.compile(
    r"(?:<!-- file: (?P<name>\S+) -->\n)?```(?P<kind>\w*)\n(?P<body>.*?)^```", re.DOTALL | re.MULTILINE
)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch, models):
    shutil.copytree(models, tmp_path / "models")
    monkeypatch.chdir(tmp_path)


def run_doctest(test):
    report = []
    result = doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
    assert not result.failed, "".join(report)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] if page.name in SLOW_PAGES else []) for page in PAGES],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_a_pages_examples_give_what_they_show(page, run):
    text, names = page.read_text(encoding="utf-8"), {}
    for block in BLOCK.finditer(text):
        if block["name"]:
            Path(block["name"]).write_text(block["body"], encoding="utf-8")
        elif block["kind"] == "pycon":
            line = text.count("\n", 0, block.start("body"))
            test = doctest.DocTestParser().get_doctest(block["body"], names, page.name, str(page), line)
            run_doctest(test)
            names = test.globs
        elif block["kind"] == "console":
            for command, shown in re.findall(
                r"^\$ bnclassify (.*)\n((?:(?!\$ ).*\n)*)", block["body"], re.MULTILINE
            ):
                result = run(*shlex.split(command))
                printed = result.err + result.out
                assert result.code == (2 if "error:" in shown else 1 if "FAILED" in shown else 0), printed
                assert not shown or doctest.OutputChecker().check_output(shown, printed, FLAGS), (
                    f"{command}\n{printed}"
                )


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def test_every_link_leads_to_a_file_and_a_heading_that_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.name, page.parent / name if name else page, anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    ]
    assert len(links) > 100
    assert [
        (source, target.name, anchor)
        for source, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_guide_has_no_tables_and_no_need_of_the_reference():
    pages = [page for page in PAGES if page.parent.name == "guide"]
    assert len(pages) == 5
    assert [page.name for page in pages if re.search(r"^\||reference/", prose_of(page), re.MULTILINE)] == []


def test_the_docstrings_examples_give_what_they_show():
    names = [
        found.name
        for found in pkgutil.walk_packages(bn.__path__, "bnclassify.")
        if "__main__" not in found.name
    ]
    tests = [
        test
        for name in names
        for test in doctest.DocTestFinder().find(importlib.import_module(name), globs={"bn": bn})
    ]
    assert sum(bool(test.examples) for test in tests) > 15
    for test in tests:
        run_doctest(test)


def test_the_references_name_every_function_command_and_flag(run):
    python, commands = (
        (ROOT / "docs" / "reference" / name).read_text(encoding="utf-8")
        for name in ("python.md", "commands.md")
    )
    assert [name for name in bn.__all__ if name not in python] == []
    for command in COMMANDS:
        assert f"`{command} " in commands
        assert [
            flag
            for flag in re.findall(r"(?<![\w-])--[a-z-]+", run(command, "--help").out)
            if flag not in commands
        ] == []


def test_the_readmes_figures_are_those_of_the_docs_tables():
    pages = {path.name: path.read_text(encoding="utf-8") for path in PAGES}
    section = pages["README.md"].split("## Figures")[1].split("## Limits")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    lines = (pages["performance.md"] + pages["accuracy.md"]).splitlines()
    figures = [
        (row[0].strip(), re.findall(r"\d[\d,.]*", "".join(row[2:] if "×" in row[-1] else row[1:])))
        for row in rows
    ]
    checked = [(name, numbers) for name, numbers in figures if name and numbers]
    assert len(checked) > 8
    for name, numbers in checked:
        own = [re.findall(r"\d[\d,.]*", line) for line in lines if line.startswith(f"| {name} |")]
        assert any(set(numbers) <= set(found) for found in own), name
