"""Table 2 and Figure 7: AUC, IoU accuracy and ROC curves by SNR."""

from dimtrack.studies.paper1.trained import tables_by
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    tables_by(study, "snr", "table2", "figure7")
