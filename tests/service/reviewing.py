"""A watch with its page, over one folder whose camera shows a red patch."""

import json
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import httpx2
from tests.sequences import PATCH, START, red_detector, view
from tests.service.running import upload, wait_until, watching

from tcsn_yolo.inference.second_look import FEATURES, SecondLook


class Site(NamedTuple):
    folder: Path
    out: Path
    client: httpx2.Client

    def rows(self, sql):
        with closing(sqlite3.connect(self.out / "watch.sqlite")) as database:
            return database.execute(sql).fetchall()

    def show(self, minutes, patch=PATCH):
        """Uploads frames, and waits until the store has all that follows from them."""
        for minute in minutes:
            taken = START + 60 * minute
            upload(self.folder / f"{taken}.jpg", view(0, minute, patch))
        sql = "SELECT state FROM cameras WHERE source != '\"*\"'"
        wait_until(lambda: [json.loads(row)["bookmark"][1] for (row,) in self.rows(sql)] == [taken])
        wait_until(lambda: list(self.out.glob(f"views/*/{taken}.0_*.jpg")))

    def ids(self, table="alarms"):
        return [key for (key,) in self.rows(f"SELECT id FROM {table} ORDER BY time")]

    def judge(self, alarm, verdict, **more):
        return self.client.post(f"/alarms/{alarm}/verdict", data={"verdict": verdict, **more})


@contextmanager
def reviewing(folder, out, *arguments):
    folder.mkdir(exist_ok=True)
    detector = red_detector()
    believing = SecondLook(*((0.0,) * size + (9.0,) for size in (2 * FEATURES, FEATURES)))
    detector.info = replace(detector.info, second_look=believing)
    with watching(out, folder, "--web=0", *arguments, detector=detector) as watcher:
        wait_until(lambda: watcher.page)
        with httpx2.Client(base_url=watcher.page, trust_env=False, follow_redirects=True) as client:
            yield Site(folder, out, client)
