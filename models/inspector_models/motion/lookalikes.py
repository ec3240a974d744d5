"""Tells the same piece of a print from another repeat of it, so that a shift never slips by a repeat.

Every repeat shows the same print, and only the material under it differs. So a patch must match the place that a shift
names far better than it matches its lookalikes elsewhere in the frame.
"""

from itertools import product

import cv2
import numpy as np

from inspector_models.motion.excerpts import Frames, Pair, Pixels, coarse, grey_middle

_OWN_PEAK = 3  # samples of a halved coarse view over which any picture is like itself
_MIN_SECOND_PEAK = 0.2  # of the first; one repeat of a print that overlaps half of the frame gives 0.35 to 0.5
_MIN_FIGURE = 0.06  # the spread of that view's details over its mean, from which it may show a long repeat
_SEARCHED = 1024  # pixels each way, around the middle of the overlap
_BLUR = 1.55  # half-size samples; it takes out the weave, which matches or not by chance
_PATCH, _BORDER_PATCH, _MIN_PATCH = 40, 24, 8  # half-size samples
_RIM = 4  # samples at a picture's border, whose blur holds mirrored pixels
_PATCHES, _LOOKALIKES = 3, 2
_MIN_LIKENESS, _MIN_BORDER_LIKENESS = 0.8, 0.92  # a place that correlates less with a patch is no repeat of it
_MIN_ROUGH_LIKENESS = 0.4  # at every second sample, where a fine print may lie a sixth of its repeat off
_MIN_LEAD, _MIN_BORDER_LEAD = 3.0, 2.0  # times less residue than any lookalike leaves


def beats_lookalikes(frames: Frames, x: float, y: float) -> bool:
    """Whether the shift `x`, `y` is more than a match of the print. True where nothing in the frames repeats."""
    return not _may_repeat(frames) or _beats(frames.previous, frames.current, x, y)


def _beats(previous: Pixels, current: Pixels, x: float, y: float) -> bool:
    (before, after), shift = _pictures(previous, current, round(x), round(y))
    rows, columns = after.shape
    left, top = max(-shift[0], 0) + _RIM, max(-shift[1], 0) + _RIM
    shared = after[top : rows - max(shift[1], 0) - _RIM, left : columns - max(shift[0], 0) - _RIM]
    narrow = min(shared.shape) < _MIN_PATCH
    if narrow:  # too little to compare; it remains to see whether the frame repeats
        (left, top), shift, before, shared = (_RIM, _RIM), (0, 0), after, after[_RIM:-_RIM, _RIM:-_RIM]
    # A patch that nearly fills the picture would leave no room for a lookalike.
    tall, wide = (
        min(side, _PATCH, max(whole // 2 - _RIM, _MIN_PATCH))
        for side, whole in zip(shared.shape, after.shape, strict=True)
    )

    def leads(places: list[Pair], tall: int, wide: int, count: int, likeness: float) -> list[float]:
        """For the `count` patches of most contrast that have lookalikes: how many times more residue those leave."""
        places.sort(key=lambda at: -cv2.meanStdDev(shared[at[0] : at[0] + tall, at[1] : at[1] + wide])[1].item())
        found = []
        for row, column in places[:count]:
            patch = shared[row : row + tall, column : column + wide]
            named = left + column + shift[0], top + row + shift[1]
            if others := _lookalikes(before, patch, named, likeness):
                least = min(_residue(before, patch, other) for other in others)
                found.append(0 if narrow else least / _residue(before, patch, named))
        return found

    rows, columns = range(0, len(shared) - tall + 1, tall), range(0, shared.shape[1] - wide + 1, wide)
    votes = [lead > _MIN_LEAD for lead in leads(list(product(rows, columns)), tall, wide, _PATCHES, _MIN_LIKENESS)]
    if votes and 2 * sum(votes) <= len(votes):
        return False
    # A repeat nearly as long as the frame shows twice only at its borders.
    tall, wide = min(tall, _BORDER_PATCH), min(wide, _BORDER_PATCH)
    last_row, last_column = len(shared) - tall, shared.shape[1] - wide
    borders = (
        product([last_row * (shift[1] > 0)], range(0, last_column + 1, wide)),
        product(range(0, last_row + 1, tall), [last_column * (shift[0] > 0)]),
    )
    at_borders = (lead for border in borders for lead in leads(list(border), tall, wide, 1, _MIN_BORDER_LIKENESS))
    if any(lead <= _MIN_BORDER_LEAD for lead in at_borders):
        return False
    if min(current.shape[:2]) <= _SEARCHED:
        return True
    # The repeat may be longer than the part that was searched.
    before, after = (
        cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for each in (previous, current)
    )
    return _beats(before, after, x / 2, y / 2)


def _may_repeat(frames: Frames) -> bool:
    """Spares plain material the search: whether the frame has strong figures, or its autocorrelation a second peak."""
    _, view, _ = frames.coarse_overlaps((0, 0))
    if max(frames.current.shape) > _SEARCHED:
        view, _ = coarse(grey_middle(frames.current, _SEARCHED, _SEARCHED))
    view = np.asarray(cv2.pyrDown(view.astype(np.float32)), np.float32)
    mean = cv2.mean(view)[0]
    view -= cv2.blur(view, (7, 7))
    view -= cv2.reduce(view, 0, cv2.REDUCE_AVG)  # the web's edges and the sensor's columns
    if cv2.meanStdDev(view)[1].item() > _MIN_FIGURE * mean:
        return True
    rows, columns = (cv2.getOptimalDFTSize(side) for side in view.shape)
    spectrum = cv2.dft(cv2.copyMakeBorder(view, 0, rows - len(view), 0, columns - view.shape[1], cv2.BORDER_CONSTANT))
    surface = cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True))
    others = max(surface[_OWN_PEAK:-_OWN_PEAK].max(initial=0), surface[:, _OWN_PEAK:-_OWN_PEAK].max(initial=0))
    return bool(others > _MIN_SECOND_PEAK * surface[0, 0])


def _pictures(previous: Pixels, current: Pixels, x: int, y: int) -> tuple[list[Pixels], Pair]:
    """Both frames around their overlap, blurred and at half size; and the shift between those pictures."""
    size = np.array(current.shape[1::-1])
    span = np.minimum(size, _SEARCHED)
    corners = [np.clip((size - span + sign * np.array((x, y))) // 2, 0, size - span) for sign in (1, -1)]
    pictures = []
    for pixels, (left, top) in zip((previous, current), corners, strict=True):
        grey = grey_middle(pixels[top : top + span[1], left : left + span[0]], _SEARCHED, _SEARCHED)
        pictures.append(cv2.GaussianBlur(cv2.pyrDown(grey.astype(np.float32)), (0, 0), _BLUR))
    across, down = np.rint(((x, y) - corners[0] + corners[1]) / 2).astype(int).tolist()
    return pictures, (across, down)


def _lookalikes(picture: Pixels, patch: Pixels, named: Pair, least: float) -> list[Pair]:
    """The corners of the places that are most like `patch`, other than the one `named`."""
    inner, (tall, wide) = picture[_RIM:-_RIM, _RIM:-_RIM], patch.shape
    likeness = cv2.matchTemplate(inner[::2, ::2], patch[::2, ::2], cv2.TM_CCOEFF_NORMED)
    found: list[Pair] = []
    place = (named[0] - _RIM) // 2, (named[1] - _RIM) // 2
    for _ in range(_LOOKALIKES):
        cv2.circle(likeness, place, 3, 0, cv2.FILLED)
        _, best, _, (column, row) = cv2.minMaxLoc(likeness)
        if best < _MIN_ROUGH_LIKENESS:
            break
        place, left, top = (column, row), _RIM + 2 * column - 1, _RIM + 2 * row - 1
        near = picture[top : top + tall + 2, left : left + wide + 2]
        _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(near, patch, cv2.TM_CCOEFF_NORMED))
        if best < least:
            break
        found.append((left + x, top + y))
    return found


def _residue(picture: Pixels, patch: Pixels, corner: Pair) -> float:
    """The variance of `patch` that a place in `picture` leaves, allowing for light, a small shift, stretch and skew."""
    (tall, wide), (left, top) = patch.shape, corner
    around = picture[top - 1 : top + tall + 1, left - 1 : left + wide + 1].astype(np.float64)
    moved = [around[i : i + tall, j : j + wide] for i in range(3) for j in range(3)]
    y, x = np.indices(patch.shape)
    varying = [term * axis for term in (moved[5] - moved[3], moved[7] - moved[1], moved[4]) for axis in (x, y)]
    terms = np.array([*moved, *varying, patch])
    # Whole rows and columns are the sensor's pattern and the yarns, which match in another repeat as well.
    terms -= terms.mean(axis=1, keepdims=True)
    terms -= terms.mean(axis=2, keepdims=True)
    flat = terms.reshape(len(terms), -1)
    return float(np.linalg.cholesky(flat @ flat.T + 1e-3 * np.eye(len(flat)))[-1, -1] ** 2)
