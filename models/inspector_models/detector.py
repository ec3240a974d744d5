"""The protocol that every detector meets: what it is told, what it answers, and how it is saved and loaded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.area import NO_WEB_EDGES, Outlines, Rectangle, WebEdges, select_area
from inspector_models.boxes.shapes import Region
from inspector_models.crops import whole_frames
from inspector_models.errors import ModelError, OutdatedModelError
from inspector_models.false_alarms import Tail
from inspector_models.pixels import with_channels
from inspector_models.shade import Cells, ShadeReference, Thirds, cell_tones, usable_cells
from inspector_models.store import shade, teaching
from inspector_models.store.archive import Archive
from inspector_models.store.model_file import FORMAT, ModelInfo, open_model, read_samples, write_model
from inspector_models.teaching.corrections import Corrections
from inspector_models.teaching.examples import Example
from inspector_models.teaching.taught import FrameCorrections, Taught
from inspector_models.threads import map_on_threads

# By the name in a model's file. Each is imported only when it is used.
DETECTORS = {
    "texture": "inspector_models.texture.detector:TextureDetector",
    "prints": "inspector_models.prints.detector:PrintDetector",
    "appearance": "inspector_models.appearance.detector:AppearanceDetector",
}
DEFAULT_DETECTOR = "texture"
MIN_IMAGES = 8
MAX_SAMPLE_BYTES = 256 << 20  # of good images kept in the model file; never fewer than MIN_IMAGES
_SHADE_IMAGES = 20  # at most, from which the shade of good material is taken
_PASSED_SCORE = 0.99  # of the threshold: the score of a frame whose only alarms are exceptions

Lap = Callable[[str], object]  # is called with each stage's name as that stage ends


@dataclass(frozen=True, slots=True)
class Tuning:
    """Settings that need no retraining."""

    sensitivity: float = 1.0  # a frame is flagged when its score passes 1 / sensitivity
    min_size: int = 0  # defects whose longer side has fewer pixels are ignored
    region: Rectangle | None = None  # replaces the search for edges
    mask: NDArray[Any] | None = None  # of the frame's size, non-zero where to inspect; replaces it too

    @property
    def has_area(self) -> bool:
        return self.region is not None or self.mask is not None


@dataclass(frozen=True, slots=True)
class Finding:
    """A detector's answer for one frame. The frame is good when it has neither a `fault` nor `regions`."""

    score: float | None  # 1 is the trained threshold
    regions: tuple[Region, ...] = ()
    fault: str | None = None  # why the frame could not be inspected: black, defocused, another material...
    edges: tuple[int, int] | None = None  # the columns between which material was inspected
    heat: NDArray[Any] | None = None  # where asked for: float32 scores on a coarse grid that spans the frame
    inspected: Outlines = ()  # around what was inspected; the rest is background, selvedge or masked
    web_edges: WebEdges = NO_WEB_EDGES
    tones: NDArray[Any] | None = field(default=None, compare=False)  # where a pattern would move `cell_tones`
    doubt: str | None = None  # becomes the fault if none of `regions` rejects the frame: a part is not all in view...


class Detector(ABC):
    """Learns good images, and finds where a frame differs. A new one joins `DETECTORS`, and so the contract tests."""

    name: ClassVar[str]  # its key in `DETECTORS`
    takes_crops: ClassVar[bool] = False  # whether a crop alone shows what alarmed, as it does on even material
    learns_from_mirror_images: ClassVar[bool] = False  # of taught defects; they help where a cell has many features
    follows_edges: ClassVar[bool] = False  # whether what it inspects, in one area, differs from frame to frame
    is_slow: ClassVar[bool] = False  # whether even a small frame keeps a thread busy
    colour_: bool  # whether it reads frames in BGR, or in grey
    bit_depth_: int  # of the training images
    suspects_: dict[int, str]  # after `fit`: the training images that were left out, and why
    held_out_scores_: dict[int, float]  # after `fit`: training images' scores, each by a model that had not seen it
    hash_: str = ""  # of the file, once saved or loaded
    blindness_: str | None = None  # what a test on painted defects showed, if the model failed it
    outdated_: bool = False  # another version measured it: only its area, images and examples can be used
    format_: int = FORMAT  # of the file that it was loaded from
    calibrated_: bool = False  # whether the threshold was set on a long good run
    taught_ = Taught()
    _shade: ShadeReference | None = None
    _samples: list[NDArray[Any]] | Path
    _examples: Sequence[Example] | Path = ()

    def __init__(self, area: Tuning | None = None) -> None:
        """The region and mask of `area` serve in training, and afterwards wherever `inspect` is given neither."""
        self.area = area or Tuning()

    def fit(self, images: Sequence[NDArray[Any]], bit_depth: int = 8) -> Self:
        """Learn from good images, in the order in which they were taken. Crops among them are left out."""
        check_image_count(len(images))
        self.colour_, self.bit_depth_ = 2 * sum(image.ndim == 3 for image in images) > len(images), bit_depth
        images = [with_channels(image, self.colour_) for image in images]
        self.held_out_scores_, self.calibrated_, self.taught_, self._examples = {}, False, Taught(), ()
        frames, self._shade = whole_frames(images), None
        suspects = {frames[index]: why for index, why in self._fit([images[index] for index in frames]).items()}
        crops = dict.fromkeys(set(range(len(images))) - set(frames), "it is a crop, not a whole frame")
        self.suspects_ = dict(sorted((suspects | crops).items()))
        self.held_out_scores_ = {frames[index]: score for index, score in self.held_out_scores_.items()}
        self._samples = [image for index, image in enumerate(images) if index not in self.suspects_]
        return self

    def inspect(
        self,
        pixels: NDArray[Any],
        bit_depth: int = 8,
        tuning: Tuning | None = None,
        *,
        heat: bool = False,
        lap: Lap = lambda _stage: None,
        corrections: Corrections | None = None,
    ) -> Finding:
        """Find the defects in one frame. Safe to call from several threads at once.

        `corrections` stand in for what the model was taught.
        """
        pixels, tuning = with_channels(pixels, self.colour_), tuning or Tuning()
        if self.area.has_area and not tuning.has_area:
            tuning = replace(tuning, region=self.area.region, mask=self.area.mask)
        corrections = corrections or FrameCorrections(self.taught_)
        try:
            finding = self._inspect(pixels, bit_depth, tuning, heat, lap, corrections)
        except ModelError as error:
            return Finding(None, fault=str(error))
        if finding.score is None or not corrections.has_passed_alarms:
            return finding
        passed = min(finding.score, _PASSED_SCORE / tuning.sensitivity)
        return replace(finding, score=max((region.score for region in finding.regions), default=passed))

    def shade_reference(self) -> ShadeReference:
        """The shade of the good images. It is saved with the model, and else measured on those that the model keeps."""
        if self._shade is None:
            images = self.samples()
            whole = whole_frames(images) if images else []
            spread = whole[:: -(-len(whole) // _SHADE_IMAGES) or 1]
            frames = map_on_threads(self._shade_sample, [images[index] for index in spread])
            self._shade = ShadeReference.fit([frame for frame in frames if frame], 3 if self.colour_ else 1)
        return self._shade

    def shade(self, pixels: NDArray[Any], bit_depth: int, finding: Finding) -> Thirds:
        """How the material that gave `finding` differs from the good images; see `ShadeReference.compare`."""
        return self.shade_reference().compare(*self._shade_cells(pixels, bit_depth, finding))

    def warm_up_shade(self) -> None:
        """Load the kernels of `shade`."""
        for dtype in (np.uint8, np.uint16) if self.bit_depth_ > 8 else (np.uint8,):
            self.shade(np.ones((1, 1), dtype), 8, Finding(None))

    def _shade_sample(self, image: NDArray[Any]) -> tuple[NDArray[Any], Cells] | None:
        if self.follows_edges:
            finding = self.inspect(image, self.bit_depth_)
        else:
            finding = Finding(None, inspected=select_area(image.shape, self.area.region, self.area.mask).outlines)
        return None if finding.fault else self._shade_cells(image, self.bit_depth_, finding)

    def _shade_cells(self, pixels: NDArray[Any], bit_depth: int, finding: Finding) -> tuple[NDArray[Any], Cells]:
        tones = cell_tones(pixels, bit_depth, self.colour_) if finding.tones is None else finding.tones
        return tones, usable_cells(pixels.shape, finding.inspected, finding.regions)

    def samples(self, most: int | None = None) -> list[NDArray[Any]]:
        """The good images that the model keeps, of depth `bit_depth_`. A loaded model reads them only when asked."""
        if isinstance(self._samples, list):
            return self._samples[:most]
        with self._own_file(self._samples) as archive:
            return list(islice(read_samples(archive), most))

    def examples(self) -> list[Example]:
        """The dismissed alarms and the defects that it was taught. A loaded model reads them only when asked."""
        if not isinstance(self._examples, Path):
            return list(self._examples)
        with self._own_file(self._examples) as archive:
            return list(teaching.read_examples(archive))

    def take_teaching(self, taught: Taught, examples: Sequence[Example]) -> None:
        """Replace what was taught; see `teaching.learning.teach`. The model is then no longer that of its file."""
        self._samples, self._examples, self.taught_, self.hash_ = self.samples(), examples, taught, ""

    @contextmanager
    def _own_file(self, path: Path) -> Iterator[Archive]:
        with open_model(path) as (archive, _):
            if archive.hash != self.hash_:
                raise ModelError(f"{path} has been replaced since this model was loaded from it")
            yield archive

    def save(self, path: str | Path) -> None:
        """Write the model, with an even spread of its good images."""
        samples = self.samples()
        step = -(-sum(image.nbytes for image in samples) // MAX_SAMPLE_BYTES)
        kept = samples[:: min(step, len(samples) // MIN_IMAGES) or 1]
        info = ModelInfo(
            self.name, self.bit_depth_, self.area.region, self.area.mask, self.blindness_, self.calibrated_
        )
        (header, arrays), (taught_header, taught) = self._encode(), teaching.encode(self.taught_, self.examples())
        arrays |= shade.encode(self.shade_reference())
        self.hash_ = write_model(path, info, kept, header | taught_header, arrays | taught)
        if isinstance(self._samples, Path):
            self._samples = self._examples = Path(path).absolute()

    @staticmethod
    def load(path: str | Path, *, for_training: bool = False) -> "Detector":
        """Read a model, as the detector that its file names. `for_training` also takes one that is `outdated_`."""
        with open_model(path) as (archive, info):
            if info.detector not in DETECTORS:
                raise ModelError(f"{path} needs the {info.detector} detector, which this version lacks: upgrade it")
            detector = create_detector(info.detector, Tuning(region=info.region, mask=info.mask))
            detector.bit_depth_, detector.hash_, detector._samples = info.bit_depth, archive.hash, Path(path).absolute()
            detector.blindness_, detector.format_ = info.blindness, archive.header["format"]
            detector.calibrated_, detector.taught_ = info.calibrated, teaching.decode(archive)
            detector._examples = detector._samples
            try:
                detector._decode(archive, path)
                detector._shade = shade.decode(archive, detector.colour_)
            except OutdatedModelError:
                if not for_training:
                    raise
                detector.outdated_, detector.calibrated_ = True, False
        return detector

    def calibrate(self, scores: Sequence[float], rate: float, *, may_lower: bool = True) -> Self:
        """Move the threshold so that good frames alarm at `rate`, given the scores of some that were not fitted on."""
        _, threshold = self._alarm_level()
        tail = Tail.fit([score * threshold for score in scores], rate)
        self._set_alarm_level(tail, max(tail.threshold(rate), 0 if may_lower else threshold))
        self.calibrated_ = True
        return self

    def usual_score(self) -> float:
        """The median score of good frames that were not fitted on."""
        tail, threshold = self._alarm_level()
        return tail.threshold(0.5) / threshold

    def keep_calibration(self, earlier: "Detector") -> None:
        """Take the calibrated threshold of an `earlier` fit to the same material, whose good run is gone.

        Every fit scales its scores by the peaks of good images, so a threshold means nearly the same in both.
        """
        if earlier.calibrated_ and earlier.name == self.name:
            self._set_alarm_level(*earlier._alarm_level())
            self.calibrated_ = True

    def reusable(self) -> dict[str, Any]:
        """Settings for the constructor that spare another fit of this detector some work, such as a download."""
        return {}

    @abstractmethod
    def _fit(self, images: list[NDArray[Any]]) -> dict[int, str]:
        """Learn from images that agree with `colour_` and `bit_depth_`, within `area`. Returns `suspects_`."""

    @abstractmethod
    def _inspect(
        self, pixels: NDArray[Any], bit_depth: int, tuning: Tuning, heat: bool, lap: Lap, corrections: Corrections
    ) -> Finding:
        """Inspect an image that agrees with `colour_`. A ModelError becomes the frame's fault."""

    @abstractmethod
    def _encode(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The header entries and the arrays that store what was learnt."""

    @abstractmethod
    def _decode(self, archive: Archive, path: str | Path) -> None:
        """Restore what was learnt, `colour_` included."""

    @abstractmethod
    def _alarm_level(self) -> tuple[Tail, float]:
        """The tail of good frames' scores, and the threshold, both in the detector's own units."""

    @abstractmethod
    def _set_alarm_level(self, tail: Tail, threshold: float) -> None:
        """Replace both, and move any other limit with the threshold."""

    @abstractmethod
    def warm_up(self) -> None:
        """Load all that inspection needs, so that the first frame is as quick as the rest."""

    @property
    def repeat_size(self) -> tuple[int, int] | None:
        """The width and height of its print's repeat in pixels, by which measured motion must not slip."""
        return None

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What was learnt, as JSON values. `false_alarm_rate`, the share of good frames that will alarm, is one."""

    @abstractmethod
    def sentences(self) -> Iterator[str]:
        """What it inspects and how faint a defect it sees, in a line engineer's words."""


def check_image_count(count: int) -> None:
    if count < MIN_IMAGES:
        raise ModelError(f"too few good images: training needs at least {MIN_IMAGES} (20 is best), and got {count}")


def create_detector(name: str = DEFAULT_DETECTOR, area: Tuning | None = None, **settings: Any) -> Detector:
    """One of `DETECTORS`, not yet fitted."""
    detector: Detector = resolve_name(DETECTORS[name])(area, **settings)
    return detector
