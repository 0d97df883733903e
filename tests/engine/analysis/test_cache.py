import gc
import weakref

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.tables import columns, format_summaries


def test_cached_results_are_shared_and_freed_without_gc(make_chain, rng):
    x, y = rng.normal(size=(2, 500))
    chain = make_chain({"x": x, "y": y}, chi2=x**2 + y**2)
    gc.disable()
    try:
        density = weakref.ref(create_marginal(chain, VariableRef("x")).density)
        assert create_marginal(chain, VariableRef(2)).density is density()
        assert create_joint(chain, VariableRef("x"), VariableRef("y")).confidence
        assert summarise(chain).variables
        del chain
        assert density() is None
    finally:
        gc.enable()


def test_cache_does_not_retain_columns(make_chain, rng):
    column_refs = []

    def read_column(position):
        column = rng.normal(size=500)
        column_refs.append(weakref.ref(column))
        return column

    chain = make_chain({"x": np.zeros(500)}, read_column=read_column)
    assert summarise(chain).variables
    assert [reference() for reference in column_refs] == [None]


def test_cache_evicts_least_recently_used(make_chain):
    chain, computed_keys = make_chain({"x": [0]}), []
    chain.cache.max_size = 20_000  # two results
    for key in "abacab":
        get_or_compute(chain, key, lambda key=key: computed_keys.append(key) or np.zeros(1000))
    assert computed_keys == list("abcb")


def test_summary_table_builds_each_cell_once_without_cache(make_chain, rng, monkeypatch):
    calls, build_cell = [], columns._build_level_cell

    def record_call(marginal, level_index):
        calls.append((marginal.variable.name, level_index))
        return build_cell(marginal, level_index)

    monkeypatch.setattr(columns, "_build_level_cell", record_call)
    chain = make_chain(dict(zip("xy", rng.normal(size=(2, 500)), strict=True)))
    chain.cache.max_size = 0
    format_summaries(summarise(chain), width=200)
    assert calls == [("x", 0), ("x", 1), ("y", 0), ("y", 1)]
