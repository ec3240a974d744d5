"""The bit depth at which a model reads a frame whose file does not declare one, and at which pictures are stored."""

from dataclasses import replace

from inspector_drivers.frames import Frame
from inspector_drivers.pixels import USUAL_DEPTHS, Pixels, fit_depth, settle_depth

STORED_DEPTH = 16


def at_trained_depth(frame: Frame, trained: int | None) -> Frame | None:
    """`frame` at the depth that a model was `trained` on, or None where only the user can know its depth.

    A depth that was guessed from pixel values is no evidence: by it, a dark 16-bit picture would pass for a bright
    12-bit one. Values that are too large for the model's depth are read as they are stored, if they need over 12 bits.
    """
    if not frame.depth_guessed or trained is None or frame.bit_depth == trained:
        return frame
    if frame.bit_depth < trained:
        return replace(frame, pixels=frame.pixels.astype("uint16", copy=False), bit_depth=trained)
    guess_can_be_trained = frame.bit_depth == min(depth for depth in USUAL_DEPTHS if depth >= trained)
    if guess_can_be_trained and not int(frame.pixels.max()) >> trained:
        return replace(frame, pixels=fit_depth(frame.pixels, trained), bit_depth=trained)
    return frame if frame.bit_depth == STORED_DEPTH else None


def at_stored_depth(pixels: Pixels, bit_depth: int) -> Pixels:
    """8-bit pixels as they are, and deeper ones scaled to 16 bits, since a PNG cannot say how many it uses."""
    return pixels << (STORED_DEPTH - bit_depth) if bit_depth > 8 else pixels


def unknown_depth(trained: int | None) -> str:
    """The reason for a frame that `at_trained_depth` cannot read."""
    return f"the frame's bit depth is unknown, and is not the {trained} bits of the training images: give --bit-depth"


def with_depth_advice(reason: str, frame: Frame, trained: int | None) -> str:
    """`reason`, followed by the way out if a wrong depth may be why `frame` could not be inspected."""
    if not frame.depth_guessed or frame.bit_depth == trained == settle_depth([frame.pixels]):
        return reason
    return f"{reason} (read as {frame.bit_depth}-bit; if it has another depth, give --bit-depth)"
