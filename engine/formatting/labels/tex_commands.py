"""Tables of the TeX commands and Unicode scripts that labels may use."""

import re
import unicodedata


def _parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GREEK_LETTERS = _parse_word_set("""
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
""")
OPERATORS = _parse_word_set("""
    sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth exp ln log lg det
""")
# Text after a font switch, or inside a font command, already has an explicit font.
FONT_SWITCHES = _parse_word_set("rm it bf sf tt cal")
FONT_COMMANDS = _parse_word_set("""
    mathrm mathit mathbf mathsf mathtt mathcal mathbb mathfrak boldsymbol bm operatorname
    text textrm textit textbf textsf texttt mbox
""")
ACCENTS = _parse_word_set("""
    hat widehat tilde widetilde bar overline underline vec dot ddot check breve acute grave
""")
LAYOUT_COMMANDS = _parse_word_set(
    "left right big Big bigl bigr Bigl Bigr quad qquad displaystyle textstyle"
)
SYMBOLS = _parse_word_set("""
    varepsilon vartheta varpi varrho varsigma varphi ell hbar imath jmath Re Im aleph partial
    nabla infty prime dagger ddagger star ast circ bullet odot oplus ominus otimes perp parallel
    angle pm mp times div cdot cdots ldots dots le leq ge geq ne neq ll gg sim simeq approx
    equiv propto lesssim gtrsim in notin subset cup cap wedge vee to gets rightarrow leftarrow
    leftrightarrow Rightarrow Leftarrow longrightarrow uparrow downarrow mapsto langle rangle
    lfloor rfloor lceil rceil vert Vert lvert rvert mid backslash sum prod int oint min max lim
    arg deg dim sup inf Pr top bot not triangle diamond frac tfrac dfrac sqrt binom AA
""")
KNOWN_COMMANDS = (
    GREEK_LETTERS | OPERATORS | FONT_SWITCHES | FONT_COMMANDS | ACCENTS | LAYOUT_COMMANDS | SYMBOLS
)

SUBSCRIPTS = dict(
    zip("0123456789+-=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
)
SUPERSCRIPTS = dict(zip("0123456789+-=()in", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁱⁿ", strict=True))


def get_greek_letter_name(character: str) -> str:
    """Return `omega` for ω, `Omega` for Ω, and "" if `character` is not a Greek letter."""
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not match:
        return ""
    name = match[2].replace("LAMDA", "LAMBDA")
    return name.lower() if match[1] == "SMALL" else name.title()
