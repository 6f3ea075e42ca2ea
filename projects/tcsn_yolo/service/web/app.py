"""The page's addresses: what each shows, and what each form changes."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from flask import Flask, Response, abort, jsonify, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from tcsn_yolo.alarms.events import Status
from tcsn_yolo.alarms.lessons import Verdict
from tcsn_yolo.data.alarms import StoredAlarm
from tcsn_yolo.errors import UserError
from tcsn_yolo.media.images import ImageError
from tcsn_yolo.service.follower import Follower, Shared
from tcsn_yolo.service.glance import Glance
from tcsn_yolo.service.settings import Settings, read_corners
from tcsn_yolo.service.web import guard, pictures, words
from tcsn_yolo.service.web.views import shown_views

ALARMS_A_PAGE = 12
SILENCES = (1, 4, 12, 24)
"""In hours."""
_SMALL, _LARGE = 360, 1600
_WORST_FIRST = [Status.DOWN, Status.BLIND, Status.WATCHING, Status.DARK]


class Page:
    def __init__(self, shared: Shared, followers: Callable[[], Sequence[Follower]]) -> None:
        self._shared, self._review, self._followers = shared, shared.store.review, followers

    def alarms(self) -> Response:
        return self._list("alarms", cameras=self._cameras())

    def held(self) -> Response:
        return self._list("held")

    def cameras(self) -> Response:
        return self._render("cameras.html", cameras=self._cameras())

    def alarm(self, key: str) -> Response:
        return self._render("alarm.html", alarm=self._alarm(key))

    def alarm_picture(self, key: str) -> Response:
        return _kept(send_file(self._alarm(key).picture.absolute()))

    def loop_frame(self, key: str, taken: int) -> Response:
        alarm = self._alarm(key)
        return _jpeg(pictures.loop_frame(alarm, alarm.loop().get(taken) or abort(404)))

    def judge(self, key: str) -> ResponseReturnValue:
        alarm, verdict, hours = self._alarm(key), request.form["verdict"], request.form.get("hours", type=int)
        if verdict == "undo":
            self._review.undo(alarm)
        elif verdict in (Verdict.SMOKE, Verdict.NOT_SMOKE):
            self._review.judge(alarm, Verdict(verdict))
        elif verdict == Verdict.KNOWN_SOURCE and hours in SILENCES:
            self._review.judge(alarm, Verdict.KNOWN_SOURCE, hours)
        else:
            raise UserError("There is no such verdict.")
        if (view := request.form.get("list")) in ("alarms", "held"):
            return redirect(url_for(view, after=request.form.get("after") or None, _anchor=key), 303)
        return redirect(url_for("alarm", key=key), 303)

    def camera(self, key: str) -> Response:
        camera, advice = self._camera(key), self._review.advice(key)
        lessons = [self._review.alarms("raised", "id = ?", lesson.id) for lesson in reversed(advice.lessons)]
        return self._render(
            "camera.html",
            camera=camera,
            views=shown_views(camera, advice),
            masks=advice.masks,
            lessons=[alarm for found in lessons for alarm in found],
        )

    def camera_picture(self, key: str, view: str) -> Response:
        file = self._camera(key).picture(view) or abort(404)
        return _jpeg(pictures.reduced(file, _LARGE if "large" in request.args else _SMALL))

    def add_mask(self, key: str, view: str) -> ResponseReturnValue:
        look = self._camera(key).looks.get(view) or abort(404)
        x1, y1, x2, y2 = look.into_view(read_corners(request.form["box"].split(",")))[0].tolist()
        if not math.isfinite(x1 + y1 + x2 + y2):
            raise UserError("The mask is far larger than the picture.")
        self._review.add_mask(key, view, (x1, y1, x2, y2))
        return redirect(url_for("camera", key=key, _anchor=view), 303)

    def remove_mask(self, key: str, mask: str) -> ResponseReturnValue:
        self._review.remove_mask(self._camera(key).id, mask)
        return redirect(url_for("camera", key=key), 303)

    def health(self) -> ResponseReturnValue:
        """It does not wait for the store, which may be what hangs."""
        troubles = sorted(self._shared.vitals.troubles())
        body = jsonify(troubles=troubles, overloaded=self._shared.load.is_overloaded, cameras=self._states())
        return body, 503 if troubles else 200

    def refuse(self, error: Exception) -> ResponseReturnValue:
        if isinstance(error, ImageError | FileNotFoundError):
            message, status = "That picture is no longer in the store.", 404
        elif isinstance(error, HTTPException):
            message, status = error.description or "", error.code or 400
        else:
            message, status = str(error), 400
        return _html("refusal.html", message=message), status

    def _list(self, table: str, **more: Any) -> Response:
        """Pages go by the last alarm shown, so that a new one moves nothing."""
        if after := request.args.get("after"):
            last = self._alarm(after).event
            older = ["(shown.time, id) < (?, ?)", last["time"], after]
        alarms = self._review.alarms(table, *older if after else (), count=ALARMS_A_PAGE + 1)
        has_more = len(alarms) > ALARMS_A_PAGE
        return self._render(
            "list.html", table=table, alarms=alarms[:ALARMS_A_PAGE], has_more=has_more, **more
        )

    def _render(self, template: str, **content: Any) -> Response:
        return _html(
            template,
            states=self._states(),
            troubles=sorted(self._shared.vitals.troubles()),
            is_overloaded=self._shared.load.is_overloaded,
            unjudged=self._review.count_unjudged(),
            newest=self._review.newest(),
            advice=self._review.advice,
            silences=SILENCES,
            now=time.time(),
            **content,
        )

    def _states(self) -> dict[str, int]:
        counts = Counter(follower.state().status for follower in self._followers())
        return {status.value: counts[status] for status in Status}

    def _cameras(self) -> list[Glance]:
        glances = (follower.glance() for follower in self._followers())
        return sorted(glances, key=lambda one: (not one.has_alarm, _WORST_FIRST.index(one.status), one.name))

    def _camera(self, key: str) -> Glance:
        found = [follower for follower in self._followers() if follower.id == key]
        return found[0].glance() if found else abort(404, "That camera is not being watched.")

    def _alarm(self, key: str) -> StoredAlarm:
        found = self._review.alarms("raised", "id = ?", key)
        return found[0] if found else abort(404, "That alarm is no longer in the store.")


def make_app(page: Page, settings: Settings) -> Flask:
    app = Flask(__name__)
    app.jinja_env.filters |= {**words.filters(settings), "size": pictures.size}
    app.before_request(partial(guard.admit, settings.web.password if settings.web else None))
    app.after_request(guard.protect)
    for kind in (HTTPException, UserError, FileNotFoundError):
        app.register_error_handler(kind, page.refuse)
    app.get("/")(page.alarms)
    app.get("/held")(page.held)
    app.get("/health")(page.health)
    app.get("/alarms/<key>")(page.alarm)
    app.get("/alarms/<key>/picture.jpg")(page.alarm_picture)
    app.get("/alarms/<key>/<int(signed=True):taken>.jpg")(page.loop_frame)
    app.post("/alarms/<key>/verdict")(page.judge)
    app.get("/cameras")(page.cameras)
    app.get("/cameras/<key>")(page.camera)
    app.get("/cameras/<key>/<view>.jpg")(page.camera_picture)
    app.post("/cameras/<key>/<view>/masks")(page.add_mask)
    app.post("/cameras/<key>/masks/<mask>/remove")(page.remove_mask)
    return app


def _html(template: str, **content: Any) -> Response:
    # A folder's name need not be Unicode.
    return Response(render_template(template, **content).encode(errors="replace"))


def _jpeg(content: bytes) -> Response:
    return _kept(Response(content, mimetype="image/jpeg"))


def _kept(picture: Response) -> Response:
    """A picture's address changes when the picture does."""
    picture.headers["Cache-Control"] = "private, max-age=3600"
    return picture
