"""The options of `posterm sfh`."""

from dataclasses import dataclass
from typing import Any

from posterm.engine.options import parsers
from posterm.engine.options.base import Options, declare_option

METHODS = ("posterior", "nnls", "de")
DATA_GROUP, METHODS_GROUP = "Data", "Methods"


def _parse_methods(raw: Any) -> tuple[str, ...]:
    selected = {parsers.make_choice_type(*METHODS).parse(name) for name in parsers.NAMES.parse(raw)}
    if not selected:
        raise ValueError(f"expected at least one of {', '.join(METHODS)}, got {raw!r}")
    return tuple(name for name in METHODS if name in selected)


def _make_range_type(minimum: float, maximum: float) -> parsers.ValueType:
    def parse_bounded_number(raw: Any) -> float:
        if not minimum <= (number := parsers.parse_number(raw)) <= maximum:
            raise ValueError(f"expected a number from {minimum:g} to {maximum:g}, got {raw!r}")
        return number

    return parsers.ValueType(parse_bounded_number, "NUMBER")


_BURSTS = parsers.make_assignment_type("GYR=AMOUNT", _make_range_type(1e-6, 1e3).parse)


@dataclass(frozen=True, kw_only=True)
class SfhSpec(Options):
    metallicity: float | None = declare_option(
        None,
        _make_range_type(-5, 5),
        DATA_GROUP,
        "[M/H] to select if the library has several (default solar).",
        in_short_help=True,
    )
    burst: tuple[parsers.Assignment[float], ...] = declare_option(
        _BURSTS.parse({1: 0.3, 12: 0.7}),
        _BURSTS,
        DATA_GROUP,
        "A burst of the true history; repeatable (default 1=0.3 and 12=0.7).",
        in_short_help=True,
    )
    noise: float = declare_option(
        0.02,
        _make_range_type(1e-7, 100),
        DATA_GROUP,
        "Noise standard deviation per pixel (default 0.02).",
        in_short_help=True,
    )
    flux_scale: float | None = declare_option(
        None,
        parsers.POSITIVE,
        DATA_GROUP,
        "Divide flux and error by this (default: the flux's rms).",
        in_short_help=True,
    )

    methods: tuple[str, ...] = declare_option(
        METHODS,
        parsers.ValueType(_parse_methods, "A,B"),
        METHODS_GROUP,
        "Any of posterior, nnls, de (default all).",
        in_short_help=True,
    )
    draws: int = declare_option(
        500,
        parsers.make_integer_type(20, 10_000),
        METHODS_GROUP,
        "Posterior draws in each of 64 chains (default 500).",
    )
    nnls_runs: int = declare_option(
        2000,
        parsers.make_integer_type(1, 200_000),
        METHODS_GROUP,
        "Noise realisations fitted by NNLS (default 2000).",
    )
    de_runs: int = declare_option(
        100,
        parsers.make_integer_type(1, 10_000),
        METHODS_GROUP,
        "Realisations fitted by differential evolution (default 100).",
    )
    de_generations: int = declare_option(
        700,
        parsers.make_integer_type(1, 100_000),
        METHODS_GROUP,
        "Generations per differential evolution fit (default 700).",
    )
    seed: int = declare_option(
        0,
        parsers.make_integer_type(0, 2**32),
        METHODS_GROUP,
        "Random seed (default 0).",
        in_short_help=True,
    )
