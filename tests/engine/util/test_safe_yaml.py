import math

import pytest

from posterm.engine.errors import PostermError
from posterm.engine.util.safe_yaml import MAX_BYTES, read_yaml

EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
)
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


def parse_content(tmp_path, content):
    path = tmp_path / "file.yml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_yaml(path)


def test_read_yaml_accepts_aliases_with_byte_order_mark(tmp_path):
    data = parse_content(tmp_path, "\ufeffa: &x {b: [1, .inf]}\r\nc: *x\r\n")
    assert data == {"a": {"b": [1, math.inf]}, "c": {"b": [1, math.inf]}}


def test_read_yaml_returns_none_for_empty_file(tmp_path):
    assert parse_content(tmp_path, "# nothing\n") is None


def test_read_yaml_ignores_unknown_tags(tmp_path):
    target = tmp_path / "target"
    text = f"a: !!python/object/apply:os.mkdir ['{target}']\nb: !defaults x\nc: !odd {{k: 1}}"
    assert parse_content(tmp_path, text) == {"a": [str(target)], "b": "x", "c": {"k": 1}}
    assert not target.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a: 1\nb: [1,\nc: }", "line 3"),
        (b"\x00\xff\xfe", "as YAML"),
        ("[" * 100_000, "nest"),
        (DEEP_ALIASES, "nested"),
        (EXPONENTIAL_ALIASES, "counting aliases"),
        ("&a [*a]", "counting aliases"),
        ("a: 2020-13-45", "month"),
        ("a: !!bool maybe", "maybe"),
        ("#" * (MAX_BYTES + 1), "larger"),
    ],
    ids=range(9),
)
def test_read_yaml_error_is_single_line_with_file_name(tmp_path, content, cause):
    with pytest.raises(PostermError, match=cause) as error_info:
        parse_content(tmp_path, content)
    assert "file.yml" in str(error_info.value)
    assert "\n" not in str(error_info.value)


def test_read_yaml_error_names_missing_file(tmp_path):
    with pytest.raises(PostermError, match=r"absent\.yml: No such file"):
        read_yaml(tmp_path / "absent.yml")
