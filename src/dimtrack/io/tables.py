"""The one CSV writer, in whose files text stays text, and the reader that undoes its guard."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Text that already starts with apostrophes gets one more, so that reading can take one off.
FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")
NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def csv_text(table: pd.DataFrame) -> str:
    """A table with ISO 8601 times, and with text that no spreadsheet takes for a formula."""
    # Ending lines with CR LF makes the writer quote text that holds either character.
    return _with_text(table, _guarded).to_csv(
        index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ", lineterminator="\r\n"
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `csv_text`."""
    path.write_text(csv_text(table), encoding="utf-8", newline="")


def read_csv(path: Path, text: tuple[str, ...] = ()) -> pd.DataFrame:
    """A table from `write_csv`. The columns in `text` stay text, whatever they look like."""
    import pandas as pd

    table = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
    return _with_text(table.fillna(dict.fromkeys(text, "")), _unguarded)


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: Any) -> Any:
        return change(str(value)) if isinstance(value, str | Path) else value

    table = table.rename(columns=cell)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(place, table.iloc[:, place].astype(object).map(cell).to_numpy())
    return table


def _guarded(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if _guarded(text[1:]) == text else text
