import html
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dimtrack.report.ranking import Best
from dimtrack.report.tables import latex, markdown

TABLE = pd.DataFrame(
    {"name": ["a_b|50%", "<i>"], "auc": [0.98765, 1.2e-7], "auc_std": [0.001, None]}
)


def test_markdown_joins_spreads_and_keeps_text_as_text():
    rows = markdown(TABLE).splitlines()
    assert r"a_b\|50%" in rows[2]
    assert "0.9877 ± 0.0010" in rows[2]
    assert r"\<i>" in rows[3]
    assert "1.2e-07 " in rows[3]


def test_latex_is_booktabs_with_specials_escaped():
    text = latex(TABLE, "1% & more")
    assert r"\caption{1\% \& more}" in text
    assert "\\begin{tabular}{lr}\n\\toprule" in text
    assert r"a\_b$|$50\% & 0.9877 $\pm$ 0.0010 \\" in text


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"_*`~\\|<>[]()!&#;$ a1", "&amp;", "http://a.b", "**"]), max_size=8)
)
def test_any_text_renders_as_itself(pieces):
    text = " ".join(f"x {''.join(pieces)}".split())
    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = renderer.render(markdown(pd.DataFrame({text: [text]})))
    cells = re.findall(r"<t[hd] [^>]*>(.*)</t[hd]>", page)
    assert cells == [html.escape(text, quote=False)] * 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(("row_count", "score_count"), [(3, 2), (3, 4), (4, 5), (8, 30), (150, 3)])
def test_latex_fits_the_pages_of_an_article(row_count, score_count, tmp_path):
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"method": [f"MW_{row} " * (1 + row % 12) for row in range(row_count)]})
    for index in range(score_count):
        column = f"NUDT-MIRSDT {index // 5}: {('iou', 'niou', 'pd', 'fa', 'f1')[index % 5]}"
        table[column] = generator.random(row_count)
        table[f"{column}_std"] = 1e-4
    table["seeds"] = 3
    text = latex(table, "A long caption. " * 25, best=Best.from_scores(table.columns))
    assert text.count(r"\textbf") >= score_count - 1
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{text}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log and "too large" not in log
