//! The sizes that a pair's Bayes factor implies, for a pair that too few draws have.
//!
//! Near zero, the likelihood of a standardised weight is close to normal, with a standard error σ
//! that the number of rows gives. If it peaks z standard errors from zero, then with u = r/σ
//!
//! BF = ∫ slab(u) exp(zu − u²/2) du,
//!
//! which grows with |z|. So the Bayes factor gives |z|, and the integrand is then the posterior of
//! the weight where it is present. A σ that is somewhat wrong gives a z that makes up for it.

use crate::prior::Density;

/// The integral ends at so many standard errors.
const REACH: f64 = 10.0;

/// The slab of a standardised weight, and the standard error of its likelihood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NormalLikelihood {
    pub slab: Density,
    pub standard_error: f64,
}

impl NormalLikelihood {
    /// `count` evenly spaced quantiles of |r| where the pair is present.
    pub fn sizes(self, bayes_factor: f64, count: usize) -> impl Iterator<Item = f64> {
        let slab = self.slab.divided(self.standard_error);
        // The midpoint rule needs cells that are narrow beside both the likelihood and the slab.
        let width = slab.scale().map_or(0.25, |scale| (0.5 * scale).min(0.25));
        let at_zero = |cell: usize| {
            let u = (cell as f64 + 0.5) * width;
            width * (slab.log(u) - 0.5 * u * u).exp()
        };
        let at_zero: Vec<f64> = (0..((REACH / width) as usize).min(400)).map(at_zero).collect();
        // Each cell holds both signs of u, and so has the factor 2 cosh(zu).
        let masses = |z: f64| {
            let (step, first) = ((z * width).exp(), (0.5 * z * width).exp());
            let (back, start) = (step.recip(), (first, first.recip()));
            at_zero.iter().scan(start, move |(up, down), mass| {
                let both = *up + *down;
                (*up, *down) = (*up * step, *down * back);
                Some(mass * both)
            })
        };
        let (mut low, mut high) = (0.0, REACH - 2.0);
        for _ in 0..10 {
            let z = 0.5 * (low + high);
            *if masses(z).sum::<f64>() < bayes_factor { &mut low } else { &mut high } = z;
        }
        let masses: Vec<f64> = masses(0.5 * (low + high)).collect();
        let (total, mut cell, mut below) = (masses.iter().sum::<f64>(), 0, 0.0);
        (0..count).map(move |k| {
            let level = total * (k as f64 + 0.5) / count as f64;
            while cell + 1 < masses.len() && below + masses[cell] < level {
                (below, cell) = (below + masses[cell], cell + 1);
            }
            (cell as f64 + (level - below) / masses[cell]) * width * self.standard_error
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::normal_cdf;
    use crate::testing::assert_close;

    /// Under a normal slab, the Bayes factor and the posterior are known in closed form.
    #[test]
    fn a_bayes_factor_gives_back_the_posterior_that_it_came_from() {
        for (scale, error, estimate) in [(0.1, 0.06, 0.0), (0.1, 0.06, 0.15), (0.02, 0.1, 0.3f64)] {
            let shrinkage: f64 = scale * scale / (scale * scale + error * error);
            let (mean, sd) = (shrinkage * estimate, error * shrinkage.sqrt());
            let bayes_factor = sd / scale * (0.5 * (mean / sd).powi(2)).exp();
            let likelihood =
                NormalLikelihood { slab: Density::normal(scale), standard_error: error };
            for (k, size) in likelihood.sizes(bayes_factor, 20).enumerate() {
                let below = normal_cdf((size - mean) / sd) - normal_cdf((-size - mean) / sd);
                assert_close(below, (k as f64 + 0.5) / 20.0, 0.01);
            }
        }
    }
}
