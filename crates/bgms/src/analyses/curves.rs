//! The evidence at every scale of the slab, from fits at a few.

use ndarray::Array2;

use super::reweighting::Reweighting;
use crate::posterior::{Criteria, Inclusion, Verdict};

/// Replaces infinite log odds of a sign, or an infinite bound, which cannot be interpolated.
const BEYOND_DOUBT: f64 = 1000.0;

/// What is kept of the fit at one point of the grid, whose index is `place`.
pub(super) struct Anchor {
    pub place: usize,
    pub evidence: Vec<Inclusion>,
    /// The result of reweighting its draws to every point of the grid, where reweighting is valid.
    pub reweighted: Option<Reweighting>,
}

impl Anchor {
    /// The log odds of an indicator's sign, and the bound of its size, if it has those.
    fn size(&self, indicator: usize) -> Option<[f64; 2]> {
        let size = self.evidence[indicator].size?;
        Some([size.sign_log_odds, size.bound].map(|part| part.min(BEYOND_DOUBT)))
    }
}

/// The evidence as indicator × multiple. A log Bayes factor is NaN, and has no verdict, where no
/// anchor can be reweighted.
pub(super) struct EvidenceCurves {
    pub log_bf: Array2<f64>,
    pub mcse: Array2<f64>,
    pub verdicts: Array2<Option<Verdict>>,
}

impl EvidenceCurves {
    /// Between two anchors, averages their reweighted results by effective sample size and
    /// nearness, so the curves pass through the fits. Reweighting says nothing of an edge that is
    /// nearly always present or absent, so its curve is linear in the log of the scale. So are the
    /// curves of every sign and size.
    pub fn join(anchors: &[Anchor], grid: &[f64], ess_floor: f64, criteria: Criteria) -> Self {
        let shape = (anchors[0].evidence.len(), grid.len());
        let unknown = || Array2::from_elem(shape, f64::NAN);
        let mut curves =
            Self { log_bf: unknown(), mcse: unknown(), verdicts: Array2::default(shape) };
        for Anchor { place, evidence, .. } in anchors {
            for (k, edge) in evidence.iter().enumerate() {
                curves.set((k, *place), edge.log_bf, edge.se_rb, edge.verdict(criteria));
            }
        }
        for ends in anchors.windows(2) {
            let (low, high) = (ends[0].place, ends[1].place);
            for place in low + 1..high {
                let way = (grid[place] / grid[low]).ln() / (grid[high] / grid[low]).ln();
                curves.fill(ends, place, [1.0 - way, way], ess_floor, criteria);
            }
        }
        curves
    }

    fn fill(
        &mut self,
        ends: &[Anchor],
        place: usize,
        nearness: [f64; 2],
        ess_floor: f64,
        criteria: Criteria,
    ) {
        let usable = ends.iter().zip(nearness).filter_map(|(end, near)| {
            let found = end.reweighted.as_ref().filter(|found| found.ess[place] >= ess_floor)?;
            Some((end, found, near * found.ess[place]))
        });
        let total: f64 = usable.clone().map(|(.., weight)| weight).sum();
        for k in (0..self.log_bf.nrows()).filter(|_| total > 0.0) {
            let straight =
                nearness[0] * ends[0].evidence[k].log_bf + nearness[1] * ends[1].evidence[k].log_bf;
            let (mut log_bf, mut squares) = (0.0, 0.0);
            for (end, found, weight) in usable.clone() {
                let (edge, shift) = (&end.evidence[k], found.shift[(k, place)]);
                let (value, error) = match shift.is_finite() {
                    true => (edge.log_bf + shift, edge.se_rb.hypot(found.mcse[(k, place)])),
                    false => (straight, edge.se_rb),
                };
                (log_bf, squares) =
                    (log_bf + value * weight / total, squares + (error * weight / total).powi(2));
            }
            let verdict = match (ends[0].evidence[k], ends[0].size(k).zip(ends[1].size(k))) {
                (known @ Inclusion { held: Some(_), .. }, _) => known.verdict(criteria),
                (_, Some((low, high))) => {
                    let [sign, bound] =
                        [0, 1].map(|part| nearness[0] * low[part] + nearness[1] * high[part]);
                    criteria.verdict(log_bf, sign, bound)
                }
                (_, None) => criteria.by_bayes_factor(log_bf),
            };
            self.set((k, place), log_bf, squares.sqrt(), verdict);
        }
    }

    fn set(&mut self, cell: (usize, usize), log_bf: f64, mcse: f64, verdict: Verdict) {
        (self.log_bf[cell], self.mcse[cell], self.verdicts[cell]) = (log_bf, mcse, Some(verdict));
    }
}
