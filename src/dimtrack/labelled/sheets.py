"""Tables of labels, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from dimtrack.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines; titles and a "sep=" line may come first
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")


def read_sheet(
    path: Path,
    required: tuple[str, ...],
    numbers: tuple[str, ...] = (),
    texts: tuple[str, ...] = (),
) -> pd.DataFrame:
    """The `required` numeric columns, and those of `numbers` and `texts` that the file has.

    Names are matched in any letter case, blank numbers are NaN, and the index is the line number.
    """
    content = read_text(path)
    delimiter, start, names = _header(path, content, required)
    wanted = [name for name in (*required, *numbers, *texts) if name in names]
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise InputError(f"{path}: its header has the column {twice[0]} twice")
    rows = {}
    for line, cells in _rows(path, content, delimiter, start):
        if len(cells) > len(names):
            raise InputError(
                f"{path}, line {line}: it has more fields than the header's {len(names)}; "
                "with decimal commas, separate the fields by semicolons"
            )
        if cells and [cell.lower() for cell in cells] != names:  # joined files repeat the header
            rows[line] = cells + [""] * (len(names) - len(cells))
    table = pd.DataFrame(rows.values(), pd.Index(rows, dtype=int), names, dtype=object)[wanted]
    numeric = [name for name in wanted if name not in texts]
    _check_decimal_marks(path, table[numeric], delimiter)
    return table.assign(**{name: _numbers(path, table[name]) for name in numeric})


def read_text(path: Path) -> str:
    """A file of labels as text. Bytes that aren't UTF-8 stay distinct, and can't be in a number."""
    content = path.read_text("utf-8-sig", "backslashreplace")
    if "\0" in content:
        raise InputError(f"{path} is not in UTF-8 (is it UTF-16, or a workbook?); save it as CSV")
    return content


def _header(path: Path, content: str, required: tuple[str, ...]) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line number, and its names."""
    for number, line in enumerate(islice(io.StringIO(content), HEADER_WITHIN), 1):
        for delimiter in DELIMITERS:
            cells = csv.reader(
                [line[:10_000].lstrip("# ")], delimiter=delimiter, skipinitialspace=True
            )
            names = [name.lower() for name in _trimmed(next(cells, []))]
            if set(required) <= set(names):
                return delimiter, number, names
    raise InputError(
        f"{path} needs numeric columns {', '.join(required[:-1])} and {required[-1]}, "
        "but no header row names them"
    )


def _rows(path: Path, content: str, delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(content), start, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if not (cells and cells[0].startswith("# ")):
                yield start + reader.line_num, _trimmed(cells)
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: bad quoting ({error})") from None


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _check_decimal_marks(path: Path, table: pd.DataFrame, delimiter: str) -> None:
    """A comma is the decimal mark, unless the file leaves room for it to group thousands."""
    cells = [(line, cell) for line, *row in table.itertuples() for cell in row]
    commas = [(line, cell) for line, cell in cells if re.fullmatch(r"[-+\d.]*,[\d.,]+", cell)]
    may_group = delimiter != ";" and all(re.fullmatch(r"[1-9]\d?,\d{3}", c) for _, c in commas)
    if commas and (may_group or any("." in cell for _, cell in cells)):
        line, cell = commas[0]
        raise InputError(
            f"{path}, line {line}: the comma in {cell} may be a decimal mark or group thousands; "
            "save the numbers with a decimal point and no grouping"
        )


def _numbers(path: Path, cells: pd.Series) -> list[float]:
    values = []
    for line, cell in cells.items():
        text = cell.replace(",", ".").replace("−", "-")
        if text.lower() in BLANKS:
            values.append(math.nan)
        elif re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
            values.append(float(text))
        else:
            raise InputError(
                f"{path} needs numeric columns, but {cells.name} is {cell[:40]!r} on line {line}"
            )
    return values
