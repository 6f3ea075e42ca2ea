import csv
import io

import numpy as np
import pytest
from scipy import stats
from tools.make_results import ROOT, generated_files

from tcsn_yolo.evaluation.report import NEAR_TWINS
from tcsn_yolo.experiments import model_zoo, tables
from tcsn_yolo.experiments.claims import by_setting, judge_claims
from tcsn_yolo.experiments.noise import beyond_seed_noise
from tcsn_yolo.experiments.suites import row


def result(data="set", seen_share=1, **ap50s):
    rows = [
        {
            "config": config,
            "label": row(config).label,
            "paper": row(config).paper and row(config).paper._asdict(),
            "tested_on": data,
            "seeds": {
                str(seed): {tables.AP50: value, "coco/bbox_mAP_s": -1, NEAR_TWINS: seen_share}
                for seed, value in enumerate(values)
            },
            "parameters": 3_000_000,
            "gflops": 8.0,
            "hardware": "CPU",
        }
        for config, values in ap50s.items()
    ]
    settings = {"size": "n", "epochs": 3, "trained_on": data, "options": ["--image-size=320"]}
    return {"suite": "ablation", **settings, "rows": rows}


def test_with_two_rows_seed_noise_is_students_t_test():
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(200):
        first, second = rng.normal(0, 1, 3).tolist(), rng.normal(2, 1, 4).tolist()
        verdicts.add(verdict := beyond_seed_noise(first, second, [first, second]))
        assert verdict == (stats.ttest_ind(first, second).pvalue < 0.05)
    assert verdicts == {True, False}
    assert beyond_seed_noise([1], [9], [[1], [9]]) is None


def test_a_table_shows_mean_spread_the_paper_and_noise():
    made = result(
        yolov8_l=[0.80, 0.82, 0.84], yolov8_cam_l=[0.83], yolov8_nwd_l=[0.5], yolov8_trident_l=[0.99]
    )
    text = tables.to_markdown(tables.build_table(made))
    assert "| YOLOv8 | 3 | 82.0 ± 2.0 (88.4) | - (37.8) | - (36.4) |" in text
    assert "3 epochs on set, with --image-size=320" in text
    assert "+1.0, within seed noise" in text
    assert "-32.0, beyond seed noise" in text


def verdicts(*results):
    claims = judge_claims(by_setting(results))
    return {claim.text: [verdict.words for verdict in claim.verdicts.values()] for claim in claims}


def test_a_claim_needs_a_gap_beyond_noise_on_three_seeds_a_side():
    rows = dict(
        yolov8_trident_l=[0.90, 0.92, 0.94],
        yolov8_cam_l=[0.81, 0.83, 0.85],
        yolov8_softpool_l=[0.98, 0.99],
        yolov8_nwd_l=[0.50, 0.52, 0.54],
    )
    assert verdicts(result(yolov8_l=[0.80, 0.82, 0.84], **rows)) == {
        "Trident Fusion helps": ["holds"],
        "CAM helps": ["not shown"],
        "SoftPool helps": ["too few seeds"],
        "NWD loss helps": ["fails"],
    }
    assert list(verdicts(result(yolov8_l=[0.80, 0.82], **rows)).values()) == [["too few seeds"]] * 4


def test_rows_are_compared_within_their_recipe():
    ours = dict(yolov8_n_new_cameras=[0.40, 0.41, 0.42], tcsn_yolo_n_new_cameras=[0.30, 0.31, 0.32])
    assert verdicts(result(yolov8_l=[0.1] * 3, **ours)) == {"TCSN-YOLO beats YOLOv8": ["fails"]}


@pytest.mark.parametrize(
    ("ap50s", "words"), [([0.85] * 3, "holds"), ([0.5] * 3, "fails"), ([0.85], "too few seeds")]
)
def test_new_cameras_are_set_against_views_that_training_saw(ap50s, words):
    seen, unseen = result(tcsn_yolo_l=[0.9] * 3), result("cameras", 0, tcsn_yolo_l=ap50s)
    assert verdicts(seen, unseen) == {"TCSN-YOLO keeps its accuracy on new cameras": [words]}
    assert verdicts(unseen) == {}


def test_a_shipped_model_has_a_row_with_its_weights():
    metrics = {tables.AP: 0.2731, tables.AP50: 0.7084}
    record = dict(config="tcsn_yolo_n_temporal", epochs=48, trained_on="a", tested_on="b", metrics=metrics)
    model = model_zoo.shipped_model("smoke_n", record, ROOT)
    assert (ROOT / model["Weights"]).is_file()
    assert (ROOT / model["Config"]).is_file()
    assert f"| 27.3 | 70.8 | [weights](../../{model['Weights']}) |" in model_zoo.results_table([model])


def test_users_names_stay_text():
    table = tables.build_table(result(**{"=1+1|a_b%.py": [0.5], "b.py": [0.4]}))
    rows = list(csv.DictReader(io.StringIO(tables.to_csv(table))))
    assert (rows[0]["Model"], float(rows[0]["AP50"])) == ("'=1+1|a_b%", 50)
    assert r"| =1+1\|a\_b% |" in tables.to_markdown(table)
    assert r"=1+1|a\_b\% &" in tables.to_latex(table)


def test_generated_pages_match_the_result_files():
    for path, expected in generated_files().items():
        assert (ROOT / path).read_text(encoding="utf-8") == expected, "run python tools/make_results.py"
