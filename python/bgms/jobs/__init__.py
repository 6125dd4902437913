"""Jobs: from a file and options to a folder of results, for whichever front asks."""

from bgms.jobs.codebook import CodebookJob
from bgms.jobs.delivery import Outcome
from bgms.jobs.job import Job
from bgms.jobs.network import FitJob
from bgms.jobs.power import PowerJob

__all__ = ["CodebookJob", "FitJob", "Job", "Outcome", "PowerJob"]
