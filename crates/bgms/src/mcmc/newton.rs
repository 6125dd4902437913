//! Newton initialisation, which brings a chain's start into the bulk of the posterior.

use super::metric::{Metric, Whitening};
use crate::error::Result;
use crate::kernel::dot;
use crate::model::Model;
use crate::progress::Progress;

/// The most rounds, each of which computes a curvature, and the most Newton steps in a round.
const ROUNDS: usize = 8;
const STEPS: usize = 3;

/// Takes Newton steps within the model's graph, until the whitened gradient is no longer than at a
/// typical draw. With many rows a start is hundreds of standard deviations away, which a sampler
/// would cover only in short steps. The model's curvature must have been taken at its current
/// point, and is so again afterwards.
pub(super) fn initialise(model: &mut dyn Model, progress: &Progress) -> Result<()> {
    if model.curvature().is_empty() {
        return Ok(());
    }
    for _ in 0..ROUNDS {
        let (curvature, layout, graph) = (model.curvature(), model.layout(), &model.state().graph);
        let (metric, mut whitening) =
            (Metric::from_curvature(curvature, layout, graph, false), Whitening::default());
        whitening.prepare(&metric, curvature, layout, (graph, &[]));
        let taken = (0..STEPS)
            .take_while(|_| progress.check().is_ok() && step(model, &mut whitening))
            .count();
        model.restore(&model.state().clone())?;
        if taken > 0 {
            model.expand(progress)?;
        }
        if taken < STEPS {
            break;
        }
    }
    Ok(())
}

/// Takes one Newton step with backtracking: it is halved until it gains a tenth of what its slope
/// predicts (Armijo's rule). Returns whether a step was needed and found.
fn step(model: &mut dyn Model, whitening: &mut Whitening) -> bool {
    let [mut origin, mut gradient] = [(); 2].map(|()| vec![0.0; model.layout().slots()]);
    model.coordinates(&mut origin);
    let (log_density, mut slope) =
        (model.log_density(&mut gradient), vec![0.0; whitening.dimension()]);
    whitening.pull_back(model.curvature(), &gradient, &mut slope);
    let (squared_norm, mut point) = (dot(&slope, &slope), origin.clone());
    if squared_norm <= slope.len() as f64 {
        return false;
    }
    for length in (0..10).map(|halvings| 0.5f64.powi(halvings)) {
        let z: Vec<f64> = slope.iter().map(|x| length * x).collect();
        whitening.displace(model.curvature(), &origin, &z, &mut point);
        model.move_to(&point);
        let gain = model.log_density(&mut gradient) - log_density;
        if gain.is_finite() && gain > 0.1 * length * squared_norm {
            return true;
        }
    }
    model.move_to(&origin);
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Scale;
    use crate::model::omrf::{Omrf, tests::table};
    use crate::prior::GraphPrior;
    use crate::random::stream;
    use crate::settings::{ModelSettings, UpdateMethod};
    use crate::testing::{sample, settings};

    #[test]
    fn a_start_that_is_far_away_ends_among_the_draws() {
        let table = table(&[Scale::ordinal(5); 4], 50_000, 0.0);
        let mut model = Omrf::new(table, &ModelSettings::default()).unwrap();
        let prior = GraphPrior::Fixed(vec![true; 6]);
        let estimates = sample(&model, prior, &settings(UpdateMethod::Nuts, 500)).1.estimates;
        let farthest = |model: &Omrf| {
            let places = model.state().parameters.iter().zip(&estimates);
            places.map(|(x, estimate)| (x - estimate.mean).abs() / estimate.sd).fold(0.0, f64::max)
        };
        model.start(&[true; 6], &mut stream(1, 0)).unwrap();
        model.expand(&Progress::default()).unwrap();
        assert!(farthest(&model) > 30.0);
        initialise(&mut model, &Progress::default()).unwrap();
        // No coordinate is further out than the whole whitened vector is long.
        assert!(farthest(&model) < (estimates.len() as f64).sqrt());
    }
}
