"""Tables and figures as files for people and papers: CSV, Markdown, LaTeX, PNG and PDF."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from tabulate import tabulate

from dimtrack.io.tables import write_csv
from dimtrack.report.cells import DIGITS, cells, one_line
from dimtrack.report.latex import Column, format_table
from dimtrack.report.names import GROUP_SEPARATOR, heading, readable
from dimtrack.report.ranking import HIGHER_IS_BETTER, Best, find_best_cells

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Only what would be live in Markdown is escaped, so that tables still read well in a terminal.
MARKUP = re.compile(
    r"""[\\|<*`~$]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is not emphasis
    | &(?=\#?\w+;)
    | (?<=\])[(\[]
    | :(?=//) | (?<=www)\. | @(?=[\w-]+\.\w)  # bare links
    """,
    re.VERBOSE | re.IGNORECASE,
)
NAMING = ("variant", "detector", "network")  # columns whose cells are networks' names
RUN_COLUMNS = ("run", "runs")
BOLD_NOTE = "Bold: better than every other row by Welch's t-test over seeds (p < 0.05)."


def markdown(table: pd.DataFrame, digits: int = DIGITS) -> str:
    """A Markdown table under the columns' own keys, which also reads well in a terminal."""
    columns = [
        Column("", one_line(name), list(texts), set(), False)
        for name, texts in cells(table, digits).items()
    ]
    return _format_markdown(columns)


def latex(
    table: pd.DataFrame,
    caption: str,
    label: str = "",
    best: Best | None = None,
    percent: bool = False,
) -> str:
    """Table environments for the booktabs package. Run ids go into a comment."""
    ids = [word for name in RUN_COLUMNS if name in table for word in cells(table[[name]])[name]]
    columns = _build_columns(table.drop(columns=list(RUN_COLUMNS), errors="ignore"), best, percent)
    lines = format_table(columns, _explain_bold(caption, columns), label)
    return "\n".join([f"% Runs: {' '.join(ids)}"] * bool(ids) + lines) + "\n"


def write_table(
    table: pd.DataFrame,
    stem: Path,
    caption: str,
    best: Best | None = None,
    label: str = "",
    percent: bool = False,
) -> str:
    """Write `stem`.csv with keys at full precision, and .md and .tex for print; gives the Markdown.

    In the last two, a column ``x_std`` joins its column ``x`` as "mean ± deviation", ``x_low`` and
    ``x_high`` join it as an interval in brackets, and the significantly `best` are bold. With
    `percent`, they give scores from 0 to 1 in per cent.
    """
    write_csv(table, Path(f"{stem}.csv"))
    page = format_page(table, caption, best, percent)
    Path(f"{stem}.md").write_text(f"{page}\n", encoding="utf-8")
    Path(f"{stem}.tex").write_text(
        latex(table, caption, label or stem.name, best, percent), encoding="utf-8"
    )
    return page


def format_page(table: pd.DataFrame, caption: str, best: Best | None, percent: bool = False) -> str:
    """Return the caption and the table as Markdown for print; see `write_table`."""
    columns = _build_columns(table, best, percent)
    return f"{_explain_bold(caption, columns)}\n\n{_format_markdown(columns)}"


def write_figure(figure: Figure, stem: Path) -> None:
    """Write `stem`.png and .pdf."""
    from matplotlib import rc_context

    logging.getLogger("fontTools").setLevel(logging.WARNING)  # it reports each table that it prunes
    with rc_context({"pdf.fonttype": 42}):  # TrueType; publishers refuse the default, Type 3
        for suffix in ("png", "pdf"):
            figure.savefig(f"{stem}.{suffix}")


def _build_columns(table: pd.DataFrame, best: Best | None, percent: bool) -> list[Column]:
    """Return the shown columns with readable names, and with the best cells marked."""
    best_cells = find_best_cells(table, best or Best())
    columns = []
    for name, texts in cells(table, percent=percent).items():
        group, _, key = one_line(name).rpartition(GROUP_SEPARATOR)
        title = heading(key) + " (%)" * bool(percent and HIGHER_IS_BETTER.fullmatch(key))
        bold_rows = {row for row, column in best_cells if column == name}
        is_numeric = pd.api.types.is_numeric_dtype(table[name])
        readable_texts = list(texts.map(readable) if name in NAMING else texts)
        columns.append(Column(group, title, readable_texts, bold_rows, is_numeric))
    return columns


def _explain_bold(caption: str, columns: list[Column]) -> str:
    return f"{caption} {BOLD_NOTE}" if any(column.bold_rows for column in columns) else caption


def _format_markdown(columns: list[Column]) -> str:
    def escape(text: str) -> str:
        return MARKUP.sub(r"\\\g<0>", text)

    texts = (
        [
            f"**{escape(cell)}**" if row in column.bold_rows else escape(cell)
            for row, cell in enumerate(column.cells)
        ]
        for column in columns
    )
    headings = [GROUP_SEPARATOR.join(filter(None, (c.group, c.heading))) for c in columns]
    rows = list(zip(*texts, strict=True))
    return tabulate(rows, list(map(escape, headings)), "pipe", disable_numparse=True)
