import threading
import time
from functools import partial

import pytest

from tcsn_yolo.service.turns import Turns


def busy_pool():
    pool, began, go = Turns(1), threading.Event(), threading.Event()
    pool.take(lambda: (began.set(), go.wait()), 0)
    began.wait()
    return pool, go


def test_a_head_start_passes_only_the_jobs_that_came_within_it():
    (pool, go), done = busy_pool(), []
    with pool:
        pool.take(partial(done.append, "old"), 0)
        time.sleep(0.6)
        for name, head_start in (("first", 0), ("second", 0), ("smoke", 0.5)):
            pool.take(partial(done.append, name), head_start)
        failing = pool.take(lambda: 1 / 0, 0)
        go.set()
    assert done == ["old", "smoke", "first", "second"]
    with pytest.raises(ZeroDivisionError):
        failing.result()


def test_a_shutdown_cancels_the_jobs_that_wait():
    pool, go = busy_pool()
    waiting = [pool.take(print, head_start) for head_start in (0, 9)]
    pool.shutdown(wait=False, cancel_futures=True)
    go.set()
    assert [one.cancelled() for one in waiting] == [True, True]
