"""The inputs of an estimate: the variable, and the PlotSpec options that affect numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from posterm.engine.options.parsers import Limits
from posterm.engine.options.plot_spec import PlotSpec

type DeferredTasks = list[Callable[[], object]]


@dataclass(frozen=True)
class EstimatorSettings:
    """The options of a PlotSpec that can change a statistic. It is part of every cache key."""

    levels: tuple[float, ...] = PlotSpec.levels
    interval: str = PlotSpec.interval
    one_sided: bool = PlotSpec.one_sided
    kde: bool = PlotSpec.kde
    bandwidth: str | float = PlotSpec.bandwidth
    bins: int | None = PlotSpec.bins
    profile_method: str = PlotSpec.profile_method
    # If set, a surrogate result that is not in the chain's cache is reported as pending, and a
    # function that computes it is appended here.
    deferred_tasks: DeferredTasks | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_spec(cls, spec: PlotSpec, deferred_tasks: DeferredTasks | None = None) -> Self:
        return cls(
            levels=spec.levels,
            interval=spec.interval,
            one_sided=spec.one_sided,
            kde=spec.kde,
            bandwidth=spec.bandwidth,
            bins=spec.bins,
            profile_method=spec.profile_method,
            deferred_tasks=deferred_tasks,
        )

    @property
    def cache_key(self) -> Self:
        """These settings without `deferred_tasks`, which refer to a chain."""
        return self if self.deferred_tasks is None else replace(self, deferred_tasks=None)

    @property
    def density_key(self) -> tuple[bool, str | float | None]:
        """The options that affect a density estimate."""
        return self.kde, self.bandwidth if self.kde else self.bins


DEFAULT_SETTINGS = EstimatorSettings()


@dataclass(frozen=True)
class VariableRef:
    """A variable or its log10. `bin_limits` sets the range of its grids, and no statistic."""

    key: str | int
    log: bool = False
    bin_limits: Limits | None = None
