"""The first promise: a program written against a release keeps working."""

from pathlib import Path

from tests.released.interface import command_lines, json_lines, python_lines

PINNED = Path(__file__).with_name("interface.txt")


def test_the_public_interface_is_the_pinned_one(run, tmp_path):
    pinned = set(PINNED.read_text(encoding="utf-8").splitlines())
    current = {*python_lines(), *command_lines(), *json_lines(run, tmp_path)}
    assert sorted(pinned - current) == [], "released programs may rely on these"
    assert sorted(current - pinned) == [], f"these are new: make them private, or add them to {PINNED.name}"
