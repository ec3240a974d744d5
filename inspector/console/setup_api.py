"""What the page's Set-up view asks for besides commands: the calibration target."""

from typing import Literal

from fastapi import APIRouter, Response

api = APIRouter(prefix="/api")


@api.get("/target.pdf")
def target(paper: Literal["a4", "letter"], square_mm: float) -> Response:
    from inspector.calibration.sheet import target_pdf  # loads OpenCV

    headers = {"Content-Disposition": f'attachment; filename="target-{paper}-{square_mm:g}mm.pdf"'}
    return Response(target_pdf(paper, square_mm), media_type="application/pdf", headers=headers)
