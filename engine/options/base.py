"""Option records, from whose fields the flags, controls, config keys and recipes are derived."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Self

from posterm.engine.errors import OptionError, format_suggestions
from posterm.engine.options.parsers import ValueType, format_option_value, to_items


def format_flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    type: ValueType
    help: str
    group: str
    in_short_help: bool  # listed in the short help

    @property
    def flag(self) -> str:
        return format_flag(self.name)

    def parse(self, raw: Any) -> Any:
        """Return the parsed value of `raw`; None and blank text give the default."""
        if raw is None or (isinstance(raw, str) and not raw.strip()):
            return self.default
        try:
            return self.type.parse(raw)
        except (ValueError, RuntimeError) as error:
            raise OptionError(self.name, str(error)) from None

    def format_arguments(self, value: Any) -> list[str]:
        """Return the command-line arguments that set this option to `value`."""
        if isinstance(value, bool):
            return [self.flag if value else f"--no-{self.flag[2:]}"]
        items = to_items(value) if self.type.repeatable else [value]
        return [argument for item in items for argument in (self.flag, format_option_value(item))]


def declare_option(
    default: Any, value_type: ValueType, group: str, help: str, in_short_help: bool = False
) -> Any:
    metadata = {"type": value_type, "group": group, "help": help, "in_short_help": in_short_help}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """An immutable record whose fields are parsed and validated on construction."""

    def __post_init__(self) -> None:
        for name, declaration in self.get_options().items():
            if (value := getattr(self, name)) is not declaration.default:
                object.__setattr__(self, name, declaration.parse(value))

    @classmethod
    @cache
    def get_options(cls) -> Mapping[str, Option]:
        return {f.name: Option(f.name, f.default, **f.metadata) for f in fields(cls) if f.metadata}

    def get_value(self, name: str) -> Any:
        """Return the value of the declared option `name`."""
        return getattr(self, self.get_options()[name].name)

    def with_values(self, values: Mapping[str, Any] | None = None, /, **overrides: Any) -> Self:
        """Return a copy with `values` and `overrides` applied; keys may use hyphens as flags do."""
        changes = {
            str(key).replace("-", "_"): raw for key, raw in (values or {}).items()
        } | overrides
        for name in changes.keys() - self.get_options().keys():
            raise OptionError(name, f"no such option{format_suggestions(name, self.get_options())}")
        return replace(self, **changes)

    def get_changed_values(self, base: Self | None = None) -> dict[str, Any]:
        """Return the options that differ from `base`, or from the declared defaults."""
        return {
            name: getattr(self, name)
            for name, declaration in self.get_options().items()
            if getattr(self, name) != (getattr(base, name) if base else declaration.default)
        }
