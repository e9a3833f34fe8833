"""Figure 13: precision, recall and accuracy against LSNR."""

from dimtrack.report.profiles import panels
from dimtrack.studies.paper2.published import LSNRS, MEASURES
from dimtrack.studies.paper2.trials import method_note, score_table, set_count
from dimtrack.studies.study import Study

LINES = {
    "paper": ("Published", "ko--"),
    "stacked": ("Paper's method, LSNR after stacking", "C0s-"),
    "per frame": ("Paper's method, LSNR per frame", "C2^-"),
    "auto": ("auto, LSNR after stacking", "C1D-"),
}


def run(study: Study) -> None:
    sets = set_count(study.quick)
    table = score_table(LSNRS, sets)
    figure, row = panels(len(MEASURES), width=3.8, sharey=True)
    for axes, measure in zip(row, MEASURES, strict=True):
        rows = table[table["measure"] == measure]
        for column, (label, style) in LINES.items():
            axes.plot(rows["lsnr_db"], rows[column], style, label=label, markersize=4)
        axes.set(title=measure.capitalize(), xlabel="LSNR (dB)")
    figure.legend(handles=row[0].lines, loc="outside upper center", ncols=4, frameon=False)
    study.figure("figure13", figure, f"Scores against LSNR. {method_note(sets)}")
