"""Table 3: precision, recall and accuracy from 1.5 to 0.5 dB in steps of 0.1."""

from dimtrack.studies.paper2.published import FINE
from dimtrack.studies.paper2.trials import method_note, score_table, set_count
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    sets = set_count(study.quick)
    caption = f"Scores from 1.5 to 0.5 dB in steps of 0.1 dB. {method_note(sets)}"
    study.table("table3", score_table(FINE, sets), caption)
