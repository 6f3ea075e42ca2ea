import csv
import io

import numpy as np
import pytest
from scipy import stats
from tools.make_results import ROOT, generated_files

from tcsn_yolo.experiments import tables
from tcsn_yolo.experiments.claims import judge_claims
from tcsn_yolo.experiments.noise import beyond_seed_noise
from tcsn_yolo.experiments.suites import row


def result(**ap50s):
    rows = [
        {
            "config": config,
            "label": row(config).label,
            "paper": row(config).paper and row(config).paper._asdict(),
            "tested_on": "set",
            "seeds": {
                str(seed): {tables.AP50: value, "coco/bbox_mAP_s": -1} for seed, value in enumerate(values)
            },
            "parameters": 3_000_000,
            "gflops": 8.0,
            "hardware": "CPU",
        }
        for config, values in ap50s.items()
    ]
    settings = {"size": "n", "epochs": 3, "trained_on": "set", "options": ["--image-size=320"]}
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
    verdicts = [claim.verdict for claim in judge_claims([made])]
    assert verdicts[:5] == ["Holds", "Not shown", "Not measured", "Does not hold", "Not measured"]


def test_users_names_stay_text():
    table = tables.build_table(result(**{"=1+1|a_b%.py": [0.5], "b.py": [0.4]}))
    rows = list(csv.DictReader(io.StringIO(tables.to_csv(table))))
    assert (rows[0]["Model"], float(rows[0]["AP50"])) == ("'=1+1|a_b%", 50)
    assert r"| =1+1\|a\_b% |" in tables.to_markdown(table)
    assert r"=1+1|a\_b\% &" in tables.to_latex(table)


@pytest.mark.parametrize(
    "path", ["docs/results.md", "projects/tcsn_yolo/metafile.yml", "projects/tcsn_yolo/README.md"]
)
def test_generated_pages_match_the_result_files(path):
    expected = {str(name): text for name, text in generated_files().items()}[path]
    assert (ROOT / path).read_text(encoding="utf-8") == expected, "run python tools/make_results.py"
