"""What `docs/architecture.md` says of the code's shape. import-linter checks the layers."""

import ast
import doctest
import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

import bnclassify as bn

PACKAGE = Path(bn.__file__).parent
ROOT = Path(__file__).parent.parent
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


@cache
def modules():
    paths = sorted(PACKAGE.rglob("*.py"))
    return {
        path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in paths
    }


def repeated(pairs):
    places = defaultdict(list)
    for name, place in pairs:
        places[name].append(place)
    return {name: found for name, found in places.items() if len(found) > 1}


def test_the_name_of_a_file_is_found_once():
    assert repeated((Path(path).name, path) for path in modules() if not path.endswith("__init__.py")) == {}


def test_the_name_of_a_class_or_a_function_is_found_once():
    definitions = (
        (node.name, path)
        for path, tree in modules().items()
        for node in tree.body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    )
    assert repeated(definitions) == {  # users call each
        "fit": ["fitting.py", "spark.py"],
        "predict": ["predicting.py", "spark.py"],
    }


def test_no_module_reads_a_private_member_that_it_does_not_define():
    strangers = []
    for path, tree in modules().items():
        defined = {"_asdict", "_fields", "_replace", "_getframe"}  # documented by Python
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                defined.add(node.name)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                defined.add(node.id if isinstance(node, ast.Name) else node.attr)
        strangers += [
            f"{path} {node.attr}"
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute)
            and re.fullmatch("_[^_].*", node.attr)
            and node.attr not in defined
            if ast.unparse(node.value) not in ("self", "super()")
        ]
    assert strangers == ["tabular/sources.py _iter_column_arrays"]  # for which pandas has an upper bound


def test_every_path_on_the_architecture_page_exists():
    paths = re.findall(r"`([\w/]+(?:/|\.pyi?|\.js|\.toml))`", ARCHITECTURE)
    assert len(paths) > 50
    assert [path for path in paths if not (PACKAGE / path).exists() and not (ROOT / path).exists()] == []


@pytest.mark.parametrize("heading", ["One query", "One fit"])
def test_an_example_on_the_architecture_page_takes_the_steps_that_are_listed(heading, monkeypatch):
    section = ARCHITECTURE.split(f"## {heading}\n")[1].split("\n## ")[0]
    steps = re.findall(r"(?m)^\| `(.+?)` \| `(.+?)` \|", section)
    calls = []

    def note(frame, event, argument):
        if event == "call" and frame.f_code.co_filename.startswith(str(PACKAGE)):
            path = Path(frame.f_code.co_filename).relative_to(PACKAGE).as_posix()
            calls.append((path, frame.f_code.co_qualname.removesuffix(".__init__")))

    monkeypatch.chdir(ROOT)
    source = "".join(example.source for example in doctest.DocTestParser().get_examples(section))
    sys.setprofile(note)
    try:
        exec(source, {"bn": bn})
    finally:
        sys.setprofile(None)
    later_calls = iter(calls)
    assert len(steps) > 10
    assert [step for step in steps if step not in later_calls] == []
