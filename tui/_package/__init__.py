"""Browse, summarise and plot sampler chains. This directory installs as the package `posterm`.

The public API is that of `posterm.engine`, imported on first access.
"""

from typing import TYPE_CHECKING, Any

from posterm import engine

__version__ = "0.1.0"

if TYPE_CHECKING:
    from posterm.engine import *  # noqa: F403
else:
    __all__ = engine.__all__

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(engine, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
