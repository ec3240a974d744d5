"""The target as a page to print."""

import io

from PIL import Image, ImageDraw, ImageFont

from inspector.errors import InspectorError
from inspector_drivers.boards import BOARDS, DEFAULT_SQUARE_MM

PAPERS = {"a4": (297.0, 210.0), "letter": (279.4, 215.9)}  # millimetres, lying on the long side
SQUARES_MM = tuple(sorted(BOARDS))
RULE_MM = 200
PIXELS_PER_MM = 20
TOP_MM, BOARD_MM = 14, 160  # the margin above the tallest board, and its height
TEXT_MM = 3.2


def target_pdf(paper: str = "a4", square_mm: float = DEFAULT_SQUARE_MM) -> bytes:
    """One page with the board, true to scale, and a ruler with which to check the printer."""
    if paper not in PAPERS:
        raise InspectorError(f"the paper must be {' or '.join(PAPERS)}, not {paper!r}")
    if square_mm not in BOARDS:
        sizes = ", ".join(map(str, SQUARES_MM))
        raise InspectorError(f"the target has squares of {sizes} mm, not {square_mm:g}; for larger ones, enlarge it")
    square, scale = int(square_mm), PIXELS_PER_MM
    page = Image.new("1", (round(PAPERS[paper][0] * scale), round(PAPERS[paper][1] * scale)), 1)
    board = Image.fromarray(BOARDS[square].draw(square * scale))
    page.paste(board, ((page.width - board.width) // 2, TOP_MM * scale + (BOARD_MM * scale - board.height) // 2))

    pen, font = ImageDraw.Draw(page), ImageFont.load_default(TEXT_MM * scale)
    left, top = (page.width - RULE_MM * scale) // 2, (TOP_MM + BOARD_MM + 8) * scale
    pen.line((left, top, left + RULE_MM * scale, top), width=4)
    for mm in range(RULE_MM + 1):
        x, length = left + mm * scale, 4 if mm % 10 == 0 else 3 if mm % 5 == 0 else 2
        pen.line((x, top, x, top + length * scale), width=3)
        if mm % 50 == 0:
            pen.text((x, top + 5 * scale), str(mm), font=font, anchor="mt")
    advice = (
        f"Calibration target, squares of {square} mm. Print at 100% (actual size) on matt paper, and lay it flat.\n"
        f"This ruler must measure {RULE_MM} mm. If it does not, give its length in mm / {RULE_MM // square} "
        "as the size of a square."
    )
    pen.multiline_text(
        (page.width / 2, top + 10 * scale), advice, font=font, anchor="ma", align="center", spacing=scale
    )
    file = io.BytesIO()
    page.save(file, "PDF", resolution=25.4 * scale, title=f"Calibration target, {square} mm")
    return file.getvalue()
