"""Gathers views of the target from a camera's frames until they are enough, and says what to do meanwhile."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from inspector.calibration.chessboard import Grey
from inspector.calibration.finding import Sheet, find_chessboard, find_sheets, has_glare, picture_fault, to_grey
from inspector.calibration.fitting import Fit, Layout, fit_views
from inspector.calibration.mapping import Calibration, Rectangle
from inspector.errors import InspectorError
from inspector_drivers.frames import Frame
from inspector_models.area import select_area

MAX_ERROR_PERCENT = 0.5
AIM_PERCENT = 0.3  # while more pictures can come; the rest is for the box around a defect
MIN_COVERED = 0.5  # the error to expect holds for a lens and a flat web; only corners can show that it is both
MAX_MISS_PERCENT = 0.07  # past this, more views cannot bring the error under its limit
MANY_VIEWS = 9  # with these, the limit of the error replaces the aim
SETTLE_SECONDS = 30.0  # and after this long with no new view: the sheet may have no new place to go
LOOK_SECONDS = 0.3  # between two pictures that are to show a sheet lying still
SQUARE_RANGE_MM = 0.01, 2000
MAX_VIEWS = 40  # the oldest then make way
STILL_SHARE = 0.001  # of the frame: a sheet that moved less between two pictures lies on the material
NEW_PLACE_SHARE = 0.03  # of the frame: a sheet that moved less shows nothing new
LINE_SCAN_SHARE = 0.5  # line-scan frames are joined until they are this many times as long as wide

NO_FRAME = "no frame has come"
NO_TARGET = "no target was found: {}, with squares that are at least 25 pixels wide"
NO_SIZE = "the target is a plain chessboard: give the size of its squares (--square-mm)"


def pictures_of(frames: Iterable[Frame], line_scan: bool) -> Iterator[Frame]:
    """The pictures to search: each frame, or for a line-scan camera each run of frames that is long enough."""
    run: list[Frame] = []
    for frame in frames:
        if run and (frame.number != run[-1].number + 1 or frame.pixels.shape[1:] != run[-1].pixels.shape[1:]):
            yield _joined(run)
            run = []
        run.append(frame)
        if not line_scan or sum(len(each.pixels) for each in run) >= LINE_SCAN_SHARE * frame.pixels.shape[1]:
            yield _joined(run)
            run = []
    if run:
        yield _joined(run)


def _joined(run: list[Frame]) -> Frame:
    return replace(run[0], pixels=np.concatenate([frame.pixels for frame in run])) if run[1:] else run[0]


class Calibrator:
    """Takes pictures one at a time. `result` is set once they are enough, and until then `advice` says what is lacking.

    With `only_still`, a sheet counts once two pictures in a row show it in one place, and so not while it is in a hand.
    """

    def __init__(
        self,
        *,
        line_scan: bool,
        only_still: bool,
        square_mm: float | None = None,
        region: Rectangle | None = None,
    ) -> None:
        if square_mm is not None and not SQUARE_RANGE_MM[0] <= square_mm <= SQUARE_RANGE_MM[1]:
            raise InspectorError("a square must measure from {} to {} mm, not {:g}".format(*SQUARE_RANGE_MM, square_mm))
        self.advice, self.looks = NO_FRAME, 0
        self.sheets: list[Sheet] = []
        self.fit: Fit | None = None
        self._line_scan, self._only_still = line_scan, only_still and not line_scan
        self._square_mm, self._region = square_mm, region
        self._layout: Layout | None = None
        self._fitted_at = time.monotonic()
        self._latest: list[Sheet] = []  # in the picture before
        self._moving: list[Sheet] = []

    @property
    def result(self) -> Calibration | None:
        may_improve = len(self.sheets) < MANY_VIEWS and time.monotonic() - self._fitted_at < SETTLE_SECONDS
        return self._within(AIM_PERCENT if may_improve else MAX_ERROR_PERCENT)

    def look(self, picture: Frame) -> None:
        """Raises InspectorError for a picture of another size than the first."""
        self._check_size(picture)
        self.looks += 1
        grey = to_grey(picture)
        sheets, before = find_sheets(grey), self._latest
        if not sheets and (board := find_chessboard(grey)):
            if self._square_mm is None:
                self.advice = NO_SIZE
                return
            sheets = [board]
        self._latest = sheets
        still = [sheet for sheet in sheets if not self._only_still or self._lies_as(sheet, before, STILL_SHARE)]
        self._moving = self._with_new(self._moving, sheets)
        self._take(still)
        if still:
            self.advice = self._lack(grey)
        elif sheets:
            self.advice = "lay the sheet flat on the material, and keep it still"
        elif self.fit:
            self.advice = self._lack()
        else:
            advice = NO_TARGET.format("let it ride through on the web" if self._line_scan else "lay it flat in view")
            self.advice = f"no target was found, and {fault}" if (fault := picture_fault(grey)) else advice

    def finish(self) -> Calibration:
        """The result when no more pictures will come. If need be it rests on a sheet that moved, as on a belt."""
        if self._within(MAX_ERROR_PERCENT) is None and self._only_still and self._moving:
            self._take(self._moving)
            self.advice = self._lack()
        if (result := self._within(MAX_ERROR_PERCENT)) is None:
            raise InspectorError(self.advice)
        return result

    def _within(self, percent: float) -> Calibration | None:
        fitted = self.fit.calibration if self.fit else None
        return fitted if fitted and fitted.error_percent <= percent and fitted.covered >= MIN_COVERED else None

    def _check_size(self, picture: Frame) -> None:
        rows, columns = picture.pixels.shape[:2]
        layout = Layout(columns, None if self._line_scan else rows, self._region)
        if self._layout is None and self._region:
            select_area((rows, columns), self._region)  # refuses one that does not fit
        elif self._layout not in (None, layout):
            raise InspectorError(f"{picture.source} is {columns}x{rows}, unlike the pictures before it")
        self._layout = layout

    def _take(self, sheets: list[Sheet]) -> None:
        if self._layout and (known := self._with_new(self.sheets, sheets)) != self.sheets:
            self.sheets, self.fit = known, fit_views(known, self._layout, self._square_mm)
            self._fitted_at = time.monotonic()

    def _with_new(self, known: list[Sheet], sheets: list[Sheet]) -> list[Sheet]:
        for sheet in sheets:
            if not self._lies_as(sheet, known, NEW_PLACE_SHARE):
                known = [*known, sheet][-MAX_VIEWS:]
        return known

    def _lies_as(self, sheet: Sheet, others: list[Sheet], share: float) -> bool:
        """Whether one of `others` has its corners where `sheet` has, to within this share of the frame."""
        assert self._layout
        slack, axes = share * max(self._layout.area[2:]), slice(1 if self._line_scan else 2)
        for other in others:
            apart = np.abs(sheet.pixels[:, None, axes] - other.pixels[None, :, axes]).max(axis=2).min(axis=1)
            outside = np.maximum(other.pixels.min(axis=0) - sheet.pixels, sheet.pixels - other.pixels.max(axis=0))
            if np.median(apart) <= slack and outside[:, axes].max() <= NEW_PLACE_SHARE * max(self._layout.area[2:]):
                return True
        return False

    def _lack(self, grey: Grey | None = None) -> str:
        """What keeps the views so far from being enough."""
        assert self.fit and self._layout
        fitted = self.fit.calibration
        if self.result:
            return "the views are enough"
        if self.fit.miss_percent > MAX_MISS_PERCENT:
            return "the sheet's corners do not fit one flat plane: lay it flat on the material, and focus the lens"
        error = f"{fitted.error_percent:.2g}%" if fitted.error_percent < 10 else "10% or more"
        glare = ", and avoid the glare" if grey is not None and has_glare(grey) else ""
        return (
            f"the target has covered {fitted.covered:.0%} of the frame, and positions may be off by {error}: "
            f"show it also at the {self._emptiest_place(self.fit, self._layout)} of the picture{glare}"
        )

    @staticmethod
    def _emptiest_place(fit: Fit, layout: Layout) -> str:
        """In words, the place that is furthest from all corners."""
        x, y, width, height = layout.area
        corners = np.concatenate([sheet.pixels for sheet in fit.used])
        places = {
            f"{row} {column}".strip() or "middle": (x + width * i / 2, y + height * j / 2)
            for j, row in (enumerate(("top", "", "bottom")) if layout.height else [(1, "")])
            for i, column in enumerate(("left", "", "right"))
        }
        return max(places, key=lambda name: np.hypot(*((corners - places[name]) * (1, bool(layout.height))).T).min())

    def outlines(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        """Around each view that is in use, in the picture's pixels."""
        hulls = (cv2.convexHull(sheet.pixels.astype(np.int32)) for sheet in (self.fit.used if self.fit else ()))
        return tuple(tuple((int(x), int(y)) for x, y in cv2.approxPolyDP(hull, 2, True)[:, 0]) for hull in hulls)
