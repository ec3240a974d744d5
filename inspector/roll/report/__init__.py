"""Roll reports, as HTML, CSV or JSON."""

from inspector.roll.report.writing import check_report_path, write_report, write_rolls

__all__ = ["check_report_path", "write_report", "write_rolls"]
