"""A table's cells as text: one number format for each column, with its spreads."""

import math
import re

import pandas as pd

from dimtrack.report.names import strip_group
from dimtrack.report.ranking import HIGHER_IS_BETTER

MISSING = "–"
DIGITS = 4
RUN_ID = re.compile(r"\b([0-9a-f]{8})[0-9a-f]{24}\b")
SPREADS = ("std", "low", "high")
SI_PREFIXES = ("", "k", "M", "G", "T", "P")


def shown_columns(table: pd.DataFrame) -> list[str]:
    """All but ``x_std``, ``x_low`` and ``x_high``, which join their column ``x``."""
    parts = {name: str(name).rpartition("_") for name in table.columns}
    return [name for name, (of, _, kind) in parts.items() if not (kind in SPREADS and of in table)]


def cells(table: pd.DataFrame, digits: int = DIGITS, percent: bool = False) -> pd.DataFrame:
    """The `shown_columns` as text. With `percent`, scores from 0 to 1 are in per cent."""
    return pd.DataFrame(
        {name: _column(table, name, digits, percent) for name in shown_columns(table)}, dtype=object
    )


def one_line(value: object) -> str:
    """Text without line breaks, or control characters that a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())


def _column(table: pd.DataFrame, name: str, digits: int, percent: bool) -> list[str]:
    key, values = strip_group(name), table[name]
    spreads = {kind: table[f"{name}_{kind}"] for kind in SPREADS if f"{name}_{kind}" in table}
    if key == "flops":
        return list(map(_format_si, values))
    if percent and HIGHER_IS_BETTER.fullmatch(key):
        layout, values = ".1f", 100 * values
        spreads = {kind: 100 * spread for kind, spread in spreads.items()}
    else:
        layout = _layout(key, values, list(spreads.values()), digits)
    texts = [_cell(value, layout) for value in values]
    parts = {kind: [_cell(v, layout, False) for v in spread] for kind, spread in spreads.items()}
    for row in range(len(table)):
        if "std" in parts and parts["std"][row] != MISSING:
            texts[row] = _join_deviation(texts[row], spreads["std"].iloc[row], parts["std"][row])
        if "low" in parts and parts["low"][row] != MISSING:
            texts[row] += f" ({parts['low'][row]} to {parts['high'][row]})"
    return texts


def _join_deviation(mean_text: str, deviation: float, deviation_text: str) -> str:
    """Return "mean ± deviation". In scientific notation the two share the mean's exponent."""
    mantissa, separator, exponent = mean_text.partition("e")
    if not separator:
        return f"{mean_text} ± {deviation_text}"
    decimals = len(mantissa.partition(".")[2])
    return f"({mantissa} ± {deviation / 10 ** int(exponent):.{decimals}f})e{exponent}"


def _format_si(value: float) -> str:
    if pd.isna(value):
        return MISSING
    rounded = float(f"{value:.3g}")
    power = min(int(math.log10(max(rounded, 1))) // 3, len(SI_PREFIXES) - 1)
    return f"{rounded / 1000**power:.3g} {SI_PREFIXES[power]}".strip()


def _layout(name: str, values: pd.Series, spreads: list[pd.Series], digits: int) -> str:
    """SNRs and counts stay short; a column of measurements has equal digits throughout."""
    if name == "parameters":
        return ",.0f"
    if name == "fa":
        return ".2e"
    if name == "fps":
        return ".1f" if min(_sizes(values), default=1) >= 1 else ".2f"
    numbers = [size for column in (values, *spreads) for size in _sizes(column)]
    largest = max(_sizes(values), default=0)
    if not HIGHER_IS_BETTER.fullmatch(name):
        if all(number == round(number, 1) for number in numbers):
            return ".0f" if all(number % 1 == 0 for number in numbers) else ".1f"
        if 0 < largest < 1e-3:
            return ".1e"
    return f".{max(1, digits - int(math.log10(max(largest, 1))))}f"


def _sizes(values: pd.Series) -> list[float]:
    return [abs(value) for value in values if isinstance(value, float) and math.isfinite(value)]


def _cell(value: object, layout: str, keeps_tiny: bool = True) -> str:
    if value is None or value is pd.NA or value != value:
        return MISSING
    if isinstance(value, int) and layout.startswith(","):
        return f"{value:,}"
    if not isinstance(value, float):
        return RUN_ID.sub(r"\1", one_line(value))
    if layout.endswith("e"):
        return f"{value:{layout}}" if value else "0"
    # A false-alarm rate that would round to 0 says more with an exponent.
    is_tiny = keeps_tiny and 0 < abs(value) < 5e-5 and layout != ".1f"
    return f"{value:.1e}" if is_tiny else f"{value:{layout}}"
