"""A whole analysis as one web page that works offline, or as a Word document."""

from bgms.report.analysis import ReportOptions
from bgms.report.writing import Page, compose, write_page

__all__ = ["Page", "ReportOptions", "compose", "write_page"]
