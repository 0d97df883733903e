import numpy as np
import pytest

from posterm.engine.analysis.profile.free_parameters import list_free_parameter_sets
from posterm.engine.demo import build_demo_chain
from posterm.engine.errors import OptionError
from posterm.engine.loading import load_sources
from posterm.engine.model.chain import VariableRole
from posterm.engine.model.source import Source
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.transforms import apply_transforms

X, Y, Z = np.random.default_rng(0).normal(size=(3, 500))
CHI2 = X**2 + Y**2 + Z**2


@pytest.fixture
def chain(make_chain):
    return make_chain({"x": X, "y": Y, "sum": X + Y, "one": np.ones(500), "z": Z}, chi2=CHI2)


def list_names(chain, **options):
    variable_sets = list_free_parameter_sets(apply_transforms(chain, LoadSpec(**options)))
    return [[variable.name for variable in variables] for variables in variable_sets]


def write_table(directory):
    path = directory / "run.txt"
    np.savetxt(path, np.column_stack([np.ones(500), CHI2, X, Y, X + Y, Z]))
    return path


def load_table(path, **options):
    return load_sources([Source((path,), LoadSpec(layout="superplot", **options))])[0]


def test_detection_is_cached_and_leaves_roles_unchanged(chain):
    assert list_names(chain) == [["x", "y", "z"]]
    assert list_free_parameter_sets(chain) is list_free_parameter_sets(chain)
    assert {variable.role for variable in chain.variables} == {VariableRole.SAMPLED}


def test_free_option_overrides_detection_except_for_constants(chain):
    assert list_names(chain, free=("sum", "2", "one")) == [["x", "sum"]]


def test_free_option_overrides_declaration_and_accepts_vectors():
    demo = build_demo_chain()
    assert list_names(demo) == [["m_0", "m_half", "g", "r", "phi"]]
    assert list_names(demo, free=("g", "rate")) == [["g", *(f"rate[{i}]" for i in range(10))]]


@pytest.mark.parametrize(("name", "message"), [("xx", "no variable 'xx'"), ("1", "got chi2")])
def test_free_option_rejects_invalid_name(chain, name, message):
    with pytest.raises(OptionError, match=message):
        list_names(chain, free=("x", name))


def test_replaced_column_stays_free_and_new_definition_is_not(chain):
    assert list_names(chain, define=("z=exp(z)", "w=sin(90*x)")) == [["x", "y", "z"]]
    assert list_names(build_demo_chain(), define=("g=2*g",))[0][2] == "g"


@pytest.mark.parametrize(
    ("paramnames", "expected"),
    [("a\nb\nc\nd\n", ["a", "b", "d"]), ("a\nb*\nc\nd*\n", ["a", "c"])],
)
def test_paramnames_declare_free_parameters_only_if_some_are_starred(
    tmp_path, paramnames, expected
):
    (tmp_path / "labels.paramnames").write_text(paramnames)
    chain = load_table(write_table(tmp_path), info=tmp_path / "labels.paramnames")
    assert list_names(chain) == [expected]


def test_superbayes_heading_declares_free_parameters(tmp_path):
    (tmp_path / "run.info").write_text(
        "### Input and nuisance params\nlab1= a\nlab2= b\n### Spectrum\nlab3= c\nlab4= d\n"
    )
    assert list_names(load_table(write_table(tmp_path))) == [["a", "b"]]


@pytest.mark.parametrize(
    ("path", "free_count"),
    [
        ("paper-chains/SB_MO_log_allpost.txt", 8),
        ("cases/samplers/multinest_ins", 2),
        ("cases/samplers/gambit/python_grid.hdf5", 2),
        ("chains/bilby/dynesty_hdf5", 2),
        ("chains/cobaya/gaussian_prior/gp.1.txt", 3),
        ("chains/cosmomc/planck18", 6),
        ("chains/cosmosis/emcee", 3),
        ("chains/emcee/blobs", 3),
        ("chains/gambit/diver_invalid_rows", 2),
        ("chains/montepython/planck", 21),
        ("chains/multinest/two_modes_v310", 2),
        ("chains/nautilus/gaussian", 3),
        ("chains/polychord/gaussian", 4),
    ],
)
def test_real_runs_have_one_set_of_the_known_size(shared, path, free_count):
    (chain,) = load_sources([Source((shared / path,))])
    assert [len(variables) for variables in list_free_parameter_sets(chain)] == [free_count]
