"""Type-checked access to samplers' settings and results files, which have no fixed schema."""

import json
import math
from collections.abc import Mapping
from typing import Any

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence


def to_finite_float(value: Any) -> float | None:
    """Return `value` as a finite float, parsing it if it is text, or else None."""
    try:
        result = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return result if math.isfinite(result) else None


def to_gaussian_prior(mean: Any, std: Any) -> tuple[float, float] | None:
    """Return (`mean`, `std`) as floats, or None unless both are finite and `std` is positive."""
    mean, std = to_finite_float(mean), to_finite_float(std)
    return None if mean is None or std is None or std <= 0 else (mean, std)


def get_mapping(value: Any, *keys: str) -> Mapping[Any, Any]:
    """Return the mapping at the key path `keys` in `value`, or an empty one if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def to_string_list(value: Any) -> list[str]:
    is_string_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return value if is_string_list else []


def make_evidence(log_z: Any, error: Any) -> Evidence | None:
    return (
        None
        if (value := to_finite_float(log_z)) is None
        else Evidence(value, to_finite_float(error))
    )


def parse_json(text: str | bytes, source_name: object) -> Mapping[Any, Any]:
    try:
        return get_mapping(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise PostermError(f"{source_name} is invalid or truncated JSON: {error}") from error
