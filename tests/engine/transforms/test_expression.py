import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterm.engine.errors import PostermError
from posterm.engine.transforms.expression import evaluate_condition, evaluate_expression

A, B = np.array([1.0, 2, 3, 4]), np.array([4.0, 1, 0.5, -2])


@pytest.fixture(scope="module")
def chain(make_chain):
    columns = {"a": A, "b": B, "beta[0]": 2 * A, "L[1,2]": B, "lambda": A, "p--x": B, "e": A}
    return make_chain(columns, chi2=A**2)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("b*(a/0.3)**0.5", B * (A / 0.3) ** 0.5),
        ("2*a^2 + 1e-3", 2 * A**2 + 1e-3),
        ("beta[0] - L[1, 2]", 2 * A - B),
        ("lambda * `p--x`", A * B),
        ("np.log10(a) + max(a, b) * np.pi", np.log10(A) + np.maximum(A, B) * np.pi),
        ("e", A),
        ("(a > 1) + (a > 2) - (b < 0)", [0, 1, 2, 1]),
        ("a if b > 0 else -a", [1, 2, 3, -4]),
        ("where(b > 0, chi2, inf)", [1, 4, 9, np.inf]),
        ("sqrt(b)", [2, 1, 0.5**0.5, np.nan]),
        ("9**9**9**9", [np.inf] * 4),
    ],
)
def test_evaluate_expression_matches_numpy(chain, expression, expected):
    np.testing.assert_allclose(evaluate_expression(chain, expression), expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 < a <= 3", [0, 1, 1, 0]),
        ("a > 1 and not (b < 0 or a == 2)", [0, 0, 1, 0]),
        ("a > 1 & b > 0", [0, 1, 1, 0]),
        ("~(a > 1) | (b != 1) && a > 3", [1, 0, 0, 1]),
    ],
)
def test_evaluate_condition_combines_rows_elementwise(chain, expression, expected):
    assert evaluate_condition(chain, expression).tolist() == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("lamda > 1", "did you mean lambda"),
        ("sqr(a) > 1", "did you mean sqrt"),
        ("a = 1", "write =="),
        ("2 a > 1", "cannot parse"),
        ("a > 1 # b", "cannot parse"),
        ("a + 1", "expected a condition"),
        ("sqrt(a, b) > 1", "takes 1 argument, got 2"),
        ("(a)(b)", "cannot parse"),
        ("[a] * 1e9", "use numbers"),
        ("'a' > 1", "cannot parse|use numbers"),
        ("open(a)", "unknown function"),
        ("a+" * 3000, "at most 4,000"),
        ("-" * 500 + "a", "at most 200 levels"),
    ],
)
def test_invalid_expression_error_names_cause(chain, expression, message):
    with pytest.raises(PostermError, match=message):
        evaluate_condition(chain, expression)


def test_evaluate_expression_accepts_maximum_depth(chain):
    np.testing.assert_allclose(evaluate_expression(chain, "+".join(["a"] * 190)), 190 * A)
    np.testing.assert_allclose(evaluate_expression(chain, "a if a < 0 else " * 190 + "b"), B)


def test_evaluate_expression_spans_several_blocks(make_chain):
    x = np.arange(200_000.0)
    np.testing.assert_array_equal(evaluate_expression(make_chain({"x": x}), "2*x"), 2 * x)


@given(st.lists(st.sampled_from([*"ab1()[].,+-*^<=&~`'\0 ", "exp(", " if ", " not "]), max_size=8))
def test_arbitrary_input_gives_column_or_one_line_error(chain, tokens):
    try:
        is_valid = evaluate_expression(chain, "".join(tokens)).shape == (4,)
    except PostermError as error:
        is_valid = "\n" not in str(error)
    assert is_valid
