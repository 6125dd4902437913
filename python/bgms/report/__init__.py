"""A whole analysis as one HTML file, which works offline and prints well."""

from bgms.report.analysis import Request
from bgms.report.writing import write_report

__all__ = ["Request", "write_report"]
