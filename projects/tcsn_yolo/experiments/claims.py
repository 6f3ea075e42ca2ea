"""Judging the paper's claims about accuracy by the suites' results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tcsn_yolo.evaluation.report import NEAR_TWINS
from tcsn_yolo.experiments import tables
from tcsn_yolo.experiments.suites import BASELINE, FOR_NEW_CAMERAS, PAPER_ON_FIGLIB, TCSN, row
from tcsn_yolo.experiments.tables import AP50, Entry, Result

FEWEST_SEEDS = 3
# The paper loses 2.3 points of AP50 on FIgLib. Four times that is no longer "maintains high accuracy".
LARGEST_DROP = 10
# Percentages of the test images whose view is also in training.
_FEW, _MOST = 5, 50


class Setting(NamedTuple):
    """Rows of one setting can be compared, whichever suites they are in."""

    size: str
    trained_on: str
    tested_on: str
    epochs: int
    options: tuple[str, ...]
    is_for_new_cameras: bool


Settings = dict[Setting, dict[str, Entry]]
"""Each setting's rows, by config."""


class Verdict(NamedTuple):
    gap: float
    """In points of AP50, as is the paper's."""
    words: str


class Claim(NamedTuple):
    text: str
    paper: float
    verdicts: dict[Setting, Verdict]


def by_setting(results: Sequence[Result]) -> Settings:
    """Of a row that is in several suites, the one with the most seeds counts."""
    settings: Settings = {}
    for result in results:
        for entry in result["rows"]:
            setting = Setting(
                result["size"],
                result["trained_on"],
                entry["tested_on"],
                result["epochs"],
                (*result["options"],),
                entry["config"] in FOR_NEW_CAMERAS,
            )
            rows = settings.setdefault(setting, {})
            config = FOR_NEW_CAMERAS.get(entry["config"], entry["config"])
            rows[config] = max(rows.get(config, entry), entry, key=_seeds)
    return settings


def judge_claims(settings: Settings) -> list[Claim]:
    """Those that some run bears on."""
    return [claim for claim in (*_judge_leads(settings), _judge_new_cameras(settings)) if claim.verdicts]


def _seeds(entry: Entry) -> int:
    return len(tables.scores(entry, AP50))


def _paper(config: str) -> float:
    paper = row(config).paper
    assert paper
    return paper.ap50


def _verdict(pair: Sequence[Entry], gap: float, holds: bool | None) -> Verdict:
    if min(map(_seeds, pair)) < FEWEST_SEEDS:
        return Verdict(gap, "too few seeds")
    return Verdict(gap, {True: "holds", False: "fails", None: "not shown"}[holds])


def _judge_leads(settings: Settings) -> Iterator[Claim]:
    parts = [f"yolov8_{part}_l" for part in ("trident", "cam", "softpool", "nwd")]
    rivals = [BASELINE, "tph_yolov5_l", "tph_yolov5pp_l", "detr_r50", "detr_r101"]
    claims = [(f"{row(part).label.removeprefix('+ ')} helps", part, BASELINE) for part in parts]
    claims += [(f"TCSN-YOLO beats {row(rival).label.partition(' (')[0]}", TCSN, rival) for rival in rivals]
    for text, leader, rival in claims:
        verdicts = {}
        for setting, rows in settings.items():
            if leader in rows and rival in rows:
                pair = rows[leader], rows[rival]
                gap, beyond = tables.difference(*pair, list(rows.values()), AP50)
                verdicts[setting] = _verdict(pair, gap, gap > 0 if beyond else None)
        yield Claim(text, _paper(leader) - _paper(rival), verdicts)


def _judge_new_cameras(settings: Settings) -> Claim:
    """Sets TCSN-YOLO on views that training never saw against the same size on views that it saw."""
    own = {setting: rows[TCSN] for setting, rows in settings.items() if TCSN in rows}
    shares = {setting: tables.figure(entry, NEAR_TWINS).mean for setting, entry in own.items()}
    seen = {setting.size: own[setting] for setting, share in shares.items() if share and share > _MOST}
    verdicts = {}
    for setting, share in shares.items():
        if share is not None and share < _FEW and setting.size in seen:
            pair = own[setting], seen[setting.size]
            after, before = (tables.figure(entry, AP50).mean or 0 for entry in pair)
            verdicts[setting] = _verdict(pair, after - before, before - after < LARGEST_DROP)
    return Claim("TCSN-YOLO keeps its accuracy on new cameras", PAPER_ON_FIGLIB.ap50 - _paper(TCSN), verdicts)
