"""A whole analysis as one web page that works offline, or as a Word document."""

from bgms.report.analysis import ReportOptions
from bgms.report.writing import WithCompanions, write_report

__all__ = ["ReportOptions", "WithCompanions", "write_report"]
