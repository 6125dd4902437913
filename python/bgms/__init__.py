"""Bayesian graphical models for ordinal, continuous and mixed data."""

from bgms import _core, datasets
from bgms.checkpoints import Checkpoint
from bgms.checks.power import plot_power
from bgms.compare import Comparison, bgm_compare
from bgms.compare.job import ComparisonJob
from bgms.data import read_table
from bgms.data.codebook.proposal import codebook
from bgms.errors import (
    BgmsWarning,
    Cancelled,
    CategoryWarning,
    DataError,
    DataWarning,
    NoRowsError,
    SamplerWarning,
)
from bgms.fits import Fit
from bgms.fitting import bgm
from bgms.jobs import CodebookJob, FitJob, PowerJob
from bgms.jobs.report import ReportJob
from bgms.loading import load
from bgms.moderators import ModeratedFit
from bgms.priors import (
    Prior,
    bernoulli_prior,
    beta_bernoulli_prior,
    beta_prime_prior,
    cauchy_prior,
    exponential_prior,
    gamma_prior,
    normal_prior,
    pseudo_row_prior,
    sbm_prior,
)
from bgms.settings import Settling
from bgms.simulation import (
    log_zratio,
    power,
    sample_ggm_prior,
    sample_graph_prior,
    sample_sbm_prior,
    simulate_mrf,
)
from bgms.temporal.fit import TemporalFit
from bgms.temporal.fitting import bgm_temporal
from bgms.temporal.job import TemporalJob
from bgms.temporal.power_job import TemporalPowerJob
from bgms.temporal.scenario import TemporalScenario

__version__ = _core.VERSION

__all__ = [
    "BgmsWarning",
    "Cancelled",
    "CategoryWarning",
    "Checkpoint",
    "CodebookJob",
    "Comparison",
    "ComparisonJob",
    "DataError",
    "DataWarning",
    "Fit",
    "FitJob",
    "ModeratedFit",
    "NoRowsError",
    "PowerJob",
    "Prior",
    "ReportJob",
    "SamplerWarning",
    "Settling",
    "TemporalFit",
    "TemporalJob",
    "TemporalPowerJob",
    "TemporalScenario",
    "bernoulli_prior",
    "beta_bernoulli_prior",
    "beta_prime_prior",
    "bgm",
    "bgm_compare",
    "bgm_temporal",
    "cauchy_prior",
    "codebook",
    "datasets",
    "exponential_prior",
    "gamma_prior",
    "load",
    "log_zratio",
    "normal_prior",
    "plot_power",
    "power",
    "pseudo_row_prior",
    "read_table",
    "sample_ggm_prior",
    "sample_graph_prior",
    "sample_sbm_prior",
    "sbm_prior",
    "simulate_mrf",
]
