"""Table 3 and Figure 8: AUC, IoU accuracy and ROC curves by target size."""

from dimtrack.studies.paper1.trained import tables_by
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    tables_by(study, "size", "table3", "figure8")
