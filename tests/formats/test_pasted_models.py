"""Model files as they arrive from a web page or a chat."""

import pytest

import bnclassify as bn


def test_a_code_fence_is_ignored_and_lines_keep_their_numbers(models, written):
    text = f"```yaml\n{(models / 'socrative.yaml').read_text()}```\n"
    assert bn.load(written(text)).query({"Socrative": "yes"})["NoPhone"] == pytest.approx(5 / 8)
    with pytest.raises(bn.DefinitionError, match=r"model.yaml:3: unknown key lable"):
        bn.load(written(text.replace("label:", "lable:")))


def test_a_no_break_space_after_a_key_is_named_as_the_cause(models, written):
    text = (models / "socrative.yaml").read_text().replace("name: ", "name:\xa0")
    with pytest.raises(bn.DefinitionError, match=r"Line 1 has a no-break or wide space \(U\+00A0\)"):
        bn.load(written(text))
