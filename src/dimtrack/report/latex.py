"""Table cells as LaTeX that needs only booktabs and fits the pages of the article class."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

# LaTeX's special characters, and the symbols of ours that pdfLaTeX lacks.
ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"[": "{[}", "]": "{]}", "<": "$<$", ">": "$>$", "|": "$|$", "–": "--", "−": "$-$"}
    | {"±": r"$\pm$", "×": r"$\times$", "σ": r"$\sigma$", "≥": r"$\geq$", "≤": r"$\leq$"}
)
EXPONENT = re.compile(r"(?<=[0-9])(\)?)e-0?([0-9]+)\b")
MAX_HEADING_LENGTH, MAX_CELL_LENGTH = 13, 28  # characters on one line
TEXT_WIDTH, COLUMN_PADDING = 345.0, 3.0  # points
#: The em of each font size, in points: twice the width of a digit.
EM_WIDTHS = {r"\normalsize": 10.0, r"\small": 9.25, r"\footnotesize": 8.5, r"\scriptsize": 8.0}
SPLIT_FONT_SIZE = r"\scriptsize"
MAX_PAGE_LINES = 36  # at the normal size, which leaves room for a caption
RULE_LINES = 2  # the height of a tabular's rules and the gap after it
#: Upper bounds of Computer Modern's character widths, in ems. The default is that of "n".
CHARACTER_WIDTHS = (
    dict.fromkeys("0123456789acegorstz/_–", 0.5)
    | dict.fromkeys(" .,:'()-fijlI", 0.36)
    | dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ±×=+<>≥≤−&w", 0.78)
    | dict.fromkeys("MWm%#@", 1.0)
)
DEFAULT_CHARACTER_WIDTH, BOLD_SCALE = 0.56, 1.15


@dataclass(frozen=True)
class Column:
    """One column's plain text. Adjacent columns with the same `group` share that heading."""

    group: str
    heading: str
    cells: list[str]
    bold_rows: set[int]
    is_numeric: bool

    @cached_property
    def width(self) -> float:
        """The width of its widest line, in ems."""
        widths = (
            _measure_lines(_wrap_cell(self, row)) * (BOLD_SCALE if row in self.bold_rows else 1)
            for row in range(len(self.cells))
        )
        return max([_measure_lines(_wrap_heading(self.heading)), *widths])


def format_table(columns: list[Column], caption: str, label: str) -> list[str]:
    """Return the lines of a table environment, or of several if the rows exceed a page.

    Columns that exceed the text width at the smallest size continue in further tabulars, which
    repeat the leading text columns.
    """
    font_size = next((size for size in EM_WIDTHS if _fits_width(columns, size)), None)
    blocks = [columns] if font_size else _split_columns(columns)
    opening = rf"\centering{font_size or SPLIT_FONT_SIZE}"
    opening += rf"\setlength{{\tabcolsep}}{{{COLUMN_PADDING:g}pt}}"
    lines = [r"\begin{table}", opening, rf"\caption{{{escape_text(caption)}}}"]
    if label:
        lines.append(rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', label)}}}")
    lines.append(r"\smallskip")
    used_lines = 0
    for block in blocks:
        for rows, line_count in _split_rows(block):
            if used_lines and used_lines + line_count > MAX_PAGE_LINES:
                # LaTeX holds only 52 floats that are waiting for a page.
                lines += [r"\end{table}", r"\clearpage", r"\begin{table}", opening]
                used_lines = 0
            lines += [r"\par\medskip"] * bool(used_lines) + _format_tabular(block, rows)
            used_lines += line_count
    return [*lines, r"\end{table}"]


def escape_text(text: str) -> str:
    """Return `text` as LaTeX, with minus signs and powers of ten typeset."""
    text = re.sub(r"(?<![\w.-])-(?=[0-9])", "−", text).translate(ESCAPES)
    text = EXPONENT.sub(r"\1$\\times$10\\textsuperscript{$-$\2}", text)
    return "{}" + text if text.startswith("*") else text  # which would change the row's \\


def _split_columns(columns: list[Column]) -> list[list[Column]]:
    """Split into blocks that fit the text width, between groups where a whole group fits."""
    key_count = next((index for index, column in enumerate(columns) if column.is_numeric), 1) or 1
    while key_count > 1 and not all(
        _fits_width([*columns[:key_count], column], SPLIT_FONT_SIZE)
        for column in columns[key_count:]
    ):
        key_count -= 1
    keys, blocks = columns[:key_count], [columns[:key_count]]
    for group, members in _group_columns(columns[key_count:]):
        is_whole = group and _fits_width([*keys, *members], SPLIT_FONT_SIZE)
        for part in [members] if is_whole else [[column] for column in members]:
            if len(blocks[-1]) > key_count and not _fits_width(blocks[-1] + part, SPLIT_FONT_SIZE):
                blocks.append(list(keys))
            blocks[-1] += part
    if len(blocks) > 1 and len(blocks[-1]) == key_count + 1 < len(blocks[-2]) - 1:
        balanced = [*keys, blocks[-2][-1], blocks[-1][-1]]  # rather than a block of one column
        if not blocks[-2][-1].group and _fits_width(balanced, SPLIT_FONT_SIZE):
            blocks[-2:] = blocks[-2][:-1], balanced
    return blocks


def _split_rows(columns: list[Column]) -> list[tuple[range, int]]:
    """Return the row ranges that each fit a page, with their heights in lines."""
    header_lines = RULE_LINES + any(column.group for column in columns)
    header_lines += max(len(_wrap_heading(column.heading)) for column in columns)
    row_count = len(columns[0].cells)
    parts, start, line_count = [], 0, header_lines
    for row in range(row_count):
        row_lines = max(len(_wrap_cell(column, row)) for column in columns)
        if row > start and line_count + row_lines > MAX_PAGE_LINES:
            parts.append((range(start, row), line_count))
            start, line_count = row, header_lines
        line_count += row_lines
    return [*parts, (range(start, row_count), line_count)]


def _format_tabular(columns: list[Column], rows: range) -> list[str]:
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if any(column.group for column in columns):
        headings, rules, end = [], "", 0
        for group, members in _group_columns(columns):
            start, end = end + 1, end + len(members)
            heading = _stack_lines(textwrap.wrap(group, MAX_CELL_LENGTH), "c")
            headings.append(rf"\multicolumn{{{len(members)}}}{{c}}{{{heading}}}")
            rules += rf"\cmidrule(lr){{{start}-{end}}}" * bool(group)
        lines += [" & ".join(headings) + r" \\", rules]
    headings = [
        _stack_lines(_wrap_heading(column.heading), side)
        for column, side in zip(columns, alignment, strict=True)
    ]
    lines += [" & ".join(headings) + r" \\", r"\midrule"]
    lines += [" & ".join(_format_cell(column, row) for column in columns) + r" \\" for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _format_cell(column: Column, row: int) -> str:
    text = _stack_lines(_wrap_cell(column, row), "l", "t")
    return rf"\textbf{{{text}}}" if row in column.bold_rows else text


def _stack_lines(lines: list[str], side: str, anchor: str = "b") -> str:
    text = r"\\".join(map(escape_text, lines))
    if len(lines) < 2:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _wrap_heading(heading: str) -> list[str]:
    lines = textwrap.wrap(heading, MAX_HEADING_LENGTH, break_long_words=False)
    return [part for line in lines for part in textwrap.wrap(line, MAX_CELL_LENGTH)]


def _wrap_cell(column: Column, row: int) -> list[str]:
    text = column.cells[row]
    is_short = column.is_numeric or len(text) <= MAX_CELL_LENGTH
    return [text] if is_short else textwrap.wrap(text, MAX_CELL_LENGTH)


def _group_columns(columns: list[Column]) -> list[tuple[str, list[Column]]]:
    return [(group, list(members)) for group, members in groupby(columns, lambda c: c.group)]


def _fits_width(columns: list[Column], font_size: str) -> bool:
    total = 0.0
    for group, members in _group_columns(columns):
        padding = 2 * COLUMN_PADDING
        width = sum(padding + EM_WIDTHS[font_size] * column.width for column in members)
        group_width = _measure_lines(textwrap.wrap(group, MAX_CELL_LENGTH))
        total += max(width, padding + EM_WIDTHS[font_size] * group_width)
    return total <= TEXT_WIDTH


def _measure_lines(lines: list[str]) -> float:
    """Return the width of the longest line, in ems."""
    typeset_lines = (EXPONENT.sub(r"\1×10-\2", line) for line in lines)
    widths = (
        sum(CHARACTER_WIDTHS.get(character, DEFAULT_CHARACTER_WIDTH) for character in line)
        for line in typeset_lines
    )
    return max(widths, default=0.0)
