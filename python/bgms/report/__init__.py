"""A whole analysis as one HTML file, which works offline and prints well."""

from bgms.report.analysis import ReportOptions
from bgms.report.writing import write_report

__all__ = ["ReportOptions", "write_report"]
