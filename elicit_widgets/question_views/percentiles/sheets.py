"""The results workbook's sheets for percentile questions."""

import pandas as pd

from elicit_widgets.analysis.correction.corrected_panel import PanelCorrections
from elicit_widgets.analysis.correction.correction import IMPLAUSIBLE_MESSAGE
from elicit_widgets.analysis.recalibration import build_recalibration_table
from elicit_widgets.formats.workbook_metadata import RESULT_COLUMN
from elicit_widgets.results.results import StudyResults


def _build_corrected_answers_table(results: StudyResults) -> pd.DataFrame:
    """Build the table of corrected answers, with the experts ordered as on the other sheets.

    The order in which they joined would reveal which alias belongs to which expert.
    """
    panel = PanelCorrections(results.state, results.settings.method, results.round, in_sample=True)
    corrected = panel.to_dataframe().assign(
        **{RESULT_COLUMN: panel.method},
        based_on=[answer.provenance for answer in panel.answers],
        warning=[
            IMPLAUSIBLE_MESSAGE if answer.is_implausible else panel.double_correction_warning
            for answer in panel.answers
        ],
    )
    present = set(corrected.index.get_level_values("expert"))
    ordered = corrected.loc[[expert for expert in results.experts if expert in present]]
    return ordered.rename(index=results.display_names, level="expert")


def build_percentile_result_tables(results: StudyResults) -> dict[str, pd.DataFrame]:
    scores = ("calibration", "information", "information_all", "combined", "alpha")
    pools = {
        pool.title: [getattr(pool, name) for name in scores] for pool in results.comparison_pools
    }
    tables = {
        "Scores": results.expert_scores,
        "Pools": pd.DataFrame(pools, list(scores)).T.rename_axis("pool"),
        "Weights": results.pool.question_weights.rename(columns="weight of {}".format),
        "Pooled": results.pool.percentiles.assign(pool=results.pool.title).join(
            build_recalibration_table(results.pool.recalibration_comparisons.values())
        ),
        "Corrected": _build_corrected_answers_table(results),
    }
    if results.tag_pools:
        tables["Tags"] = pd.concat(results.tag_percentiles, names=["tag"])
    if classical := results.global_weight_pool:
        tables["Classical"] = classical.percentiles.assign(pool=classical.title)
    return tables
