"""The texture detector, for cloth, paper and other even material."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.shapes import Region, Shape, regions_of
from inspector_models.detector import Detector, Finding, Lap, Tuning
from inspector_models.false_alarms import Tail
from inspector_models.kernels import Pixels, Plane
from inspector_models.pixels import grey_of, with_channels
from inspector_models.store import texture
from inspector_models.store.archive import Archive
from inspector_models.teaching.corrections import Corrections
from inspector_models.texture.channels import CELL, FeatureChannel, feature_channels
from inspector_models.texture.compiling import watch_compiling
from inspector_models.texture.decision.evidence import Measurement
from inspector_models.texture.decision.positions import stretch
from inspector_models.texture.decision.signature import Envelope, signature
from inspector_models.texture.decision.wide_stains import deepest_dip, wide_stains
from inspector_models.texture.features.pyramid import Pyramid
from inspector_models.texture.fitting import fit_model
from inspector_models.texture.material.cutting import cut_material
from inspector_models.texture.material.layout import EVERY_SIDE, SIDES, cut
from inspector_models.texture.material.limits import load_edge_kernels
from inspector_models.texture.material.new_edges import find_new_edges
from inspector_models.texture.material.patch import MIN_SIDE, Patch
from inspector_models.texture.model import TextureModel
from inspector_models.texture.outline.deviation import Deviations
from inspector_models.texture.outline.regions import not_filled, not_outlined, outline
from inspector_models.texture.planes import blur, resize

_SMALL_SPOT, _WIDE_STAIN = FeatureChannel("tone", 1), FeatureChannel("tone", 4)

watch_compiling()


class TextureDetector(Detector):
    """Bilateral filter, Laws features and a one-class SVM gate; then iterative threshold, closing and boxes."""

    name = "texture"
    takes_crops = follows_edges = True
    model_: TextureModel

    def __init__(self, area: Tuning | None = None, sides: Sequence[bool] = EVERY_SIDE) -> None:
        """Training looks for the material's edges only at these `sides`: left, right, top and bottom."""
        super().__init__(area)
        self._sides = sides

    def _fit(self, images: list[Pixels]) -> dict[int, str]:
        self.model_, suspects, self.held_out_scores_ = fit_model(images, self.bit_depth_, self.area, self._sides)
        return suspects

    def _inspect(
        self, pixels: Pixels, bit_depth: int, tuning: Tuning, heat: bool, lap: Lap, corrections: Corrections
    ) -> Finding:
        patch, at_edges, web_edges = cut_material(pixels, bit_depth, self.model_.layout, self.model_.limits, tuning)
        lap("edges")
        finding = self._inspect_patch(pixels, patch, at_edges, bit_depth, tuning, heat, lap, corrections)
        if not tuning.has_area and (new := find_new_edges(finding, pixels, self.model_.layout, bit_depth)):
            return new.reported(
                self._inspect_patch(
                    pixels, cut(pixels, new.located), at_edges, bit_depth, tuning, heat, lap, corrections
                )
            )
        return replace(finding, web_edges=web_edges) if any(web_edges) else finding

    def _inspect_patch(
        self,
        pixels: Pixels,
        patch: Patch,
        at_edges: list[Shape],
        bit_depth: int,
        tuning: Tuning,
        heat: bool,
        lap: Lap,
        corrections: Corrections,
    ) -> Finding:
        """Inspect the material that was cut out. `at_edges` are the defects of its edges, in the frame's pixels."""
        model = self.model_
        pyramid = Pyramid(patch.pixels, model.pattern.under(patch))
        lap("bilateral filter and Laws pyramid")
        whole = signature(pyramid, patch.pixels, bit_depth)
        unlike = model.envelope.fault(whole)
        if unlike and (fault := model.envelope.fault(whole, clear=True)):
            return Finding(None, fault=fault)

        measurement = Measurement.of(pyramid)
        evidence = model.baseline.evidence(measurement)
        evidence *= stretch(model.position_weights, evidence.shape)
        if patch.inside is not None:
            evidence *= patch.cell_weights(evidence.shape[1:])
        lap("local statistics")

        features = model.gate.scales.features(evidence, measurement.wide.size)
        threshold = model.threshold / tuning.sensitivity
        scores = ScoreMap(model.gate.score(features, threshold) / model.threshold, patch.x, patch.y, CELL, CELL)
        distances = corrections.rescore(lambda: _for_teaching(features), scores) * model.threshold
        lap("one-class SVM gate")

        def defects(shapes: list[Shape]) -> tuple[Region, ...]:
            found = regions_of(shapes + not_outlined(at_edges, shapes), patch.frame_shape, tuning.min_size)
            return corrections.keep(found, pixels, bit_depth)

        peak, outlined, shapes, regions = float(distances.max()), list[Shape](), list[Shape](), tuple[Region, ...]()
        if peak > threshold:
            deviations = Deviations(pyramid, measurement, model.baseline)
            outlined = outline(distances, threshold, features, feature_channels(model.colour), deviations)
            shapes = [shape.placed(patch.x, patch.y, model.threshold) for shape in outlined]
            regions = defects(shapes)
        stains = wide_stains(pyramid, model.dip_limit, tuning.sensitivity, outlined)
        if not regions:  # any shapes are too small or exceptions, and a stain that one of them fills is the same mark
            shapes = not_filled([shape.placed(patch.x, patch.y) for shape in stains], shapes)
            regions = defects(shapes)
        elif stains:
            shapes += [shape.placed(patch.x, patch.y) for shape in not_filled(stains, outlined)]
            regions = defects(shapes)
        lap("threshold, closing and boxes")
        if not regions and unlike:
            return Finding(None, fault=unlike)
        return Finding(
            max([peak / model.threshold, *(shape.score for shape in shapes + at_edges)]),
            regions,
            edges=(patch.x, min(patch.x + patch.pixels.shape[1], patch.frame_shape[1])),
            heat=_spanning_frame(distances / model.threshold, patch) if heat else None,
            inspected=patch.outlines,
            doubt=unlike,
        )

    def _alarm_level(self) -> tuple[Tail, float]:
        return self.model_.tail, self.model_.threshold

    def _set_alarm_level(self, tail: Tail, threshold: float) -> None:
        raised = max(threshold / self.model_.threshold, 1)  # whatever alarmed on the good run, it must now pass
        limits = replace(self.model_.limits, score_divisor=self.model_.limits.score_divisor * raised)
        self.model_ = replace(
            self.model_, tail=tail, threshold=threshold, limits=limits, dip_limit=self.model_.dip_limit * raised
        )

    def warm_up(self) -> None:
        """Inspect a small probe image, and call the kernels that only some defects need."""
        model, side = self.model_, 4 * MIN_SIDE
        for dtype in (np.uint8, np.uint16) if self.bit_depth_ > 8 else (np.uint8,):
            probe = with_channels(np.full((side, side), 128, dtype), model.colour)
            probe[:, 60:64] = 0
            patch = cut(probe, model.layout.locate(probe, 8))
            load_edge_kernels(grey_of(probe))
            pyramid = Pyramid(patch.pixels)
            lenient = TextureDetector()  # or the probe would be refused before most kernels ran
            lenient.model_ = replace(model, envelope=Envelope.fit([signature(pyramid, patch.pixels, 8)]))
            lenient._inspect(probe, 8, Tuning(), True, lambda _stage: None, Corrections())
        deviations = Deviations(pyramid, Measurement.of(pyramid), model.baseline)
        for channel in (FeatureChannel("line", 1), FeatureChannel("texture", 0)):
            deviations.of(channel, (0, 0, 1, 1))
        blur(pyramid.shaded, 3)
        deepest_dip(pyramid)

    def facts(self) -> dict[str, Any]:
        model, fixed = self.model_, self.area.has_area
        scales, order = model.gate.scales, feature_channels(model.colour)
        levels = scales.ignored + scales.span * model.threshold  # the log contrast at which one channel alarms alone
        return {
            "edges": None if fixed else list(compress(SIDES, model.layout.searched)),
            "material_width": None if fixed else model.limits.width,
            "least_contrast": [1 - math.exp(-levels[order.index(channel)]) for channel in (_SMALL_SPOT, _WIDE_STAIN)],
            "false_alarm_rate": model.tail.rate(model.threshold),
        }

    def sentences(self) -> Iterator[str]:
        facts = self.facts()
        if facts["edges"]:
            yield f"The material ends inside the frame ({', '.join(facts['edges'])}); its edges will be followed."
            if facts["material_width"]:
                yield f"It is {facts['material_width']} pixels wide; another width is a defect."
        elif not self.area.has_area:
            yield "The material fills the frame."
        spot, stain = facts["least_contrast"]
        yield f"A small dark spot alarms at about {spot:.0%} contrast, and a wide stain at about {stain:.0%}."

    def _encode(self) -> tuple[dict[str, Any], dict[str, Pixels]]:
        return texture.encode(self.model_)

    def _decode(self, archive: Archive, path: str | Path) -> None:
        self.model_ = texture.decode(archive, path)
        self.colour_ = self.model_.colour


def _for_teaching(features: Plane) -> Plane:
    """The gate's features as (rows, columns, channels), in step with contrast, up to twice each channel's limit."""
    return np.sqrt(features).clip(max=2).transpose(1, 2, 0)


def _spanning_frame(scores: Plane, patch: Patch) -> Plane:
    """The patch's scores on a grid of cells that spans the whole frame."""
    rows, columns = (max(side // CELL, 1) for side in patch.frame_shape)
    top, left = min(round(patch.y / CELL), rows - 1), min(round(patch.x / CELL), columns - 1)
    heat = np.zeros((rows, columns), np.float32)
    part = heat[top : top + scores.shape[0], left : left + scores.shape[1]]
    part[:] = resize(scores, *part.shape)
    return heat
