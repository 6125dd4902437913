"""What the fits of one tested network share, whose rows are separate observations."""

from collections.abc import Iterable
from typing import get_args

import pandas as pd

from bgms.arguments import choice, real, seed_or
from bgms.checks.sensitivity import Sensitivity, Vary, refit_settings
from bgms.fits.edges import Edges
from bgms.fits.run import Run
from bgms.results import design
from bgms.results.clusters import Clusters
from bgms.settings import NEGLIGIBLE, SENSITIVITY, THRESHOLD, Criteria


class Results(Run, Edges):
    """A run whose edges are those of its one tested network."""

    @property
    def design_effect(self) -> float:
        """The factor by which weights and clusters reduce the information in the rows.

        It is 1 without them. With a design effect of 2, 1000 rows are worth 500 independent ones.
        """
        return design.design_effect(self.posterior)

    def covariate_effects(self) -> pd.DataFrame:
        """The effect of each `term` of the covariates on each `variable`, with its 95% interval.

        An effect is for one unit or step of a `covariate`, or for one `level` compared with the
        average row. A curve has a row for each of several values, which are listed as its levels.

        For a discrete variable, the effect is a change in the log odds of the next category, with
        the other variables held fixed. For a continuous variable, it is a change in the mean, in
        its units or in normal scores.

        An unordered variable has rows for each of its labels, such as "religion (none)". In a fit
        that has such a variable and no moderators, every effect holds all other variables fixed.
        """
        return design.covariate_effects(self.posterior)

    def clusters(self) -> Clusters:
        """How the variables fall into blocks, if the indicators have `bgms.sbm_prior`."""
        return Clusters(self.posterior)

    def prior_sensitivity_check(
        self,
        anchors: Iterable[float] = tuple(SENSITIVITY["anchors"]),
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        vary: Vary = SENSITIVITY["vary"],
        tolerance: float = SENSITIVITY["tolerance"],
        ess_floor: float = SENSITIVITY["ess_floor"],
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Sensitivity:
        """Find which verdicts would change if you expected larger or smaller edges.

        This refits the model with other scales of the slab, which is the prior of a weight that is
        not zero. In `bgm` that is `interaction_prior`.

        Parameters
        ----------
        anchors
            The multiples of your scale at which to refit. The evidence between them is found by
            reweighting the draws.
        evidence_threshold, negligible_size
            As in `edges`.
        vary
            For continuous variables, what stays fixed in `precision_scale_prior`. "slab" keeps its
            rate, "slab-and-diagonal" keeps its eta, and "auto" keeps whichever you gave in the fit.
        tolerance
            A verdict does not count as moved if the range of its log Bayes factor is no larger than
            this.
        ess_floor
            Reweighted draws are not used if their effective sample size is below this.
        iter
            Draws in each chain of a refit: by default as many as in the fit, and at least 1000.
        seed
            Fixes the refits. The default is the fit's.
        cores, display_progress
            As in `bgms.bgm`.
        """
        if vary != "auto" and "precision_scale_prior" not in self.posterior.asked:
            raise TypeError("This model has no precision matrix whose prior could vary.")
        settings = refit_settings(anchors, tolerance, iter, seed_or(seed, self.seed)) | {
            "vary": choice("vary", vary, *get_args(Vary)),
            "ess_floor": real("ess_floor", ess_floor),
        }
        criteria = Criteria(evidence_threshold, negligible_size)
        with self.posterior.watcher(cores, display_progress):
            return Sensitivity(self.posterior, criteria, settings)
