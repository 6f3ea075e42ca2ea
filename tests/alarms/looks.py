"""Made-up looks, and the events that a Monitor makes of them."""

import numpy as np

from tcsn_yolo.alarms.monitor import Monitor
from tcsn_yolo.detections import Detections
from tcsn_yolo.inference.look import Condition, Look

LEFT, RIGHT = (10, 10, 30, 30), (70, 10, 90, 30)


def look(seconds, boxes=(), view="north", condition="usable", score=0.7, **rest):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    found = Detections(boxes, np.full(len(boxes), score, np.float32), np.zeros(len(boxes), int))
    return Look(seconds, None if condition == "dark" else view, Condition(condition), found, **rest)


def monitor(**options):
    return Monitor("mast", ["smoke"], **{"threshold": 0.35, **options})


def replay(looks, watcher=None, **options):
    watcher = watcher or monitor(**options)
    return [event for one in looks for event in watcher.replay(one, f"{one.seconds}.jpg")]


def kinds(events):
    return [event.kind for event in events]
