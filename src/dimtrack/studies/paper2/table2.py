"""Table 2: precision, recall and accuracy from 3 to 0.5 dB in steps of 0.5."""

from dimtrack.studies.paper2.published import COARSE
from dimtrack.studies.paper2.trials import method_note, score_table, set_count
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    sets = set_count(study.quick)
    caption = f"Scores from 3 to 0.5 dB in steps of 0.5 dB. {method_note(sets)}"
    study.table("table2", score_table(COARSE, sets), caption)
