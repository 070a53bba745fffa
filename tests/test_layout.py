"""What `docs/architecture.md` says of the code's shape. import-linter checks the layers."""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import bnclassify as bn

PACKAGE = Path(bn.__file__).parent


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
    assert repeated(definitions) == {"fit": ["fitting.py", "spark.py"]}  # users call both


def test_no_module_reads_a_private_member_that_it_does_not_define():
    strangers = []
    for path, tree in modules().items():
        own = {"_asdict", "_fields", "_replace", "_getframe"}  # documented by Python
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                own.add(node.name)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                own.add(node.id if isinstance(node, ast.Name) else node.attr)
        strangers += [
            f"{path}:{node.lineno} {node.attr}"
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and re.fullmatch("_[^_].*", node.attr) and node.attr not in own
            if ast.unparse(node.value) not in ("self", "super()")
        ]
    assert strangers == []
