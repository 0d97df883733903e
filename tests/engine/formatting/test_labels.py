import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterm.engine.formatting import labels


@pytest.mark.parametrize(
    ("bare_tex", "maths", "unicode", "name"),
    [
        ("m_0 (GeV)", "$m_0$ (GeV)", "m₀ (GeV)", "m_0"),
        ("m_{1/2} (GeV)", "$m_{1/2}$ (GeV)", "m_1/2 (GeV)", "m_1_2"),
        ("m_H (GeV)", "$m_H$ (GeV)", "m_H (GeV)", "m_H"),
        (r"tan \beta", r"$\tan \beta$", "tan β", "tan_beta"),
        ("tan(theta_b)", r"$\tan(\theta_b)$", "tan(θ_b)", "tan_theta_b"),
        (r"sgn(\mu)", r"$\mathrm{sgn}(\mu)$", "sgn(μ)", "sgn_mu"),
        (r"BR(B->X_s\gamma)", r"$\mathrm{BR}(B\to X_s\gamma)$", "BR(B→Xₛγ)", "BR_B_X_s_gamma"),
        (r"\Omega_{\chi}h^2", r"$\Omega_{\chi}h^2$", "Ω_χ h²", "Omega_chi_h2"),
        (r"m_{\chi_1^0}", r"$m_{\chi_1^0}$", "m_χ₁⁰", "m_chi_1_0"),
        (r"r_{\rm{drag}}", r"$r_{\rm{drag}}$", "r_drag", "r_drag"),
        (r"\lambda (cm^2)", r"$\lambda$ ($\mathrm{cm}^2$)", "λ (cm²)", "lambda_"),
        ("v [km s^{-1}]", r"$v$ [$\mathrm{km}\,\mathrm{s}^{-1}$]", "v [km s⁻¹]", "v"),
        (r"\log (M/M_*)", r"$\log (M/M_*)$", "log(M/M_*)", "log_M_M_star"),
        ("Ωₘ", "Ωₘ", "Ωₘ", "Omega_m"),
    ],
)
def test_bare_tex_converts_to_maths_unicode_and_name(bare_tex, maths, unicode, name):
    assert labels.from_bare_tex(bare_tex) == maths
    assert labels.to_unicode(maths) == unicode
    assert labels.derive_variable_name(maths) == labels.derive_variable_name(bare_tex) == name


@pytest.mark.parametrize("name", ["beta[0]", "omega_b", "lp__", "H0", "theta.1"])
def test_identifiers_are_unchanged(name):
    assert labels.from_bare_tex(name) == labels.to_unicode(name) == name
    assert labels.derive_variable_name(name) == name


def test_corpus_labels_convert_to_valid_maths_unicode_and_names(shared):
    from matplotlib.mathtext import MathTextParser

    info = (shared / "paper-chains/SB_MO_log_all.info").read_text()
    paper_labels = re.findall(r"^lab\d+=(.*)", info, re.MULTILINE)
    paths = sorted((shared / "chains").rglob("*.paramnames"))
    paramnames_labels = {
        line.split(None, 1)[1] for path in paths for line in path.read_text().splitlines()
    }
    assert len({labels.derive_variable_name(bare_tex) for bare_tex in paper_labels}) == 61
    for label in map(labels.from_bare_tex, [*paper_labels, *paramnames_labels]):
        assert MathTextParser("path").parse(label).width > 0
        assert not set(labels.to_unicode(label)) & set("\\${}"), label
        assert labels.derive_variable_name(label).isidentifier()
        assert "textbackslash" not in labels.to_latex(label)


def test_simple_labels_do_not_import_pylatexenc():
    script = (
        "import sys; from posterm.engine.formatting.labels import *;"
        r"derive_variable_name(from_bare_tex('tan \\beta')); to_unicode('$m_0$');"
        "sys.exit('pylatexenc' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_split_unit_and_log_label_handle_units():
    assert labels.split_unit("$m_0$ (GeV)") == ("$m_0$", "GeV")
    assert labels.split_unit("$f$ (z=0)") == ("$f$ (z=0)", "")
    assert labels.to_unicode(labels.make_log_label("$m_0$ (GeV)")) == "log₁₀(m₀ / GeV)"
    assert labels.to_unicode(labels.make_log_label("v (km/s)")) == "log₁₀(v / (km/s))"
    assert labels.to_unicode(labels.make_log_label("cost$")) == "log₁₀(cost$)"


def test_to_unicode_writes_error_bars_inline():
    assert labels.to_unicode("$x$${} = 1.5^{+0.2}_{-0.1}$ GeV") == "x = 1.5 +0.2 −0.1 GeV"


def test_special_characters_are_escaped():
    assert labels.to_unicode(labels.escape_label("$5 to $6 [b]")) == "$5 to $6 [b]"
    assert labels.replace_unprintable("a\x1b[31m\n\x9b\u202e") == "a\ufffd[31m \ufffd\ufffd"
    assert labels.to_unicode("$50%$") == "50%"
    assert labels.to_latex("a_b & 5% #1") == r"a\_b \& 5\% \#1"


EDGE_CASE_LABELS = [
    *(r"$\input{secret}$", r"\input{secret}", r"$\write18{ls}$", r"$\csname input\endcsname$"),
    *("$^^5cinput{secret}$", "$x}{$", "$a_b_c$", "$x^$", r"$\frac$", r"$\left( x$", r"$\hat$"),
    *(
        r"$\text{a_b}$",
        r"$\bm{x}$",
        "$ $",
        "$x^{a_{b}}^c$",
        "Ωₘ h² − ± 質",
        "$α_1$",
        r"$\sqrt{x}\frac12$",
    ),
]


@pytest.mark.parametrize("label", EDGE_CASE_LABELS[:5])
def test_to_latex_escapes_unsafe_commands(label):
    assert not re.search(r"\\(input|write|csname)|\^\^", labels.to_latex(label))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_to_latex_output_compiles_for_edge_cases(tmp_path):
    body = "\n\n".join(map(labels.to_latex, EDGE_CASE_LABELS))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )
    process = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert process.returncode == 0, process.stdout[-500:]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"${}_^\\ x1%(α\x1b", r"\frac", r"\sqrt", r"\hat", r"\rm", "->"])))
def test_conversions_accept_arbitrary_text(tokens):
    text = "".join(tokens)
    for label in (text, f"${text}$", labels.from_bare_tex(text)):
        assert labels.to_unicode(label).isprintable()
        assert labels.to_latex(label).isascii()
        assert re.fullmatch(r"\w*", labels.derive_variable_name(label))
