//! Dual averaging of the step size (Hoffman and Gelman 2014).

use super::nuts::MAX_STEP;

const MIN_STEP: f64 = 1e-10;

/// Doubles or halves `step` until `acceptance(step)` crosses `target`.
pub fn search(mut step: f64, target: f64, mut acceptance: impl FnMut(f64) -> f64) -> f64 {
    let growing = acceptance(step) > target;
    for _ in 0..20 {
        let next = (step * if growing { 2.0 } else { 0.5 }).clamp(MIN_STEP, MAX_STEP);
        if next == step {
            break;
        }
        if (acceptance(next) > target) != growing {
            return step.min(next);
        }
        step = next;
    }
    step
}

/// Steers the step size so that the acceptance rate averages its target.
#[derive(Clone, Debug)]
pub struct DualAveraging {
    target: f64,
    /// The log step size that the iterates are shrunk towards.
    centre: f64,
    updates: f64,
    mean_shortfall: f64,
    log_average: f64,
}

impl DualAveraging {
    /// Starts from a step size that is about right.
    pub fn new(step: f64, target: f64) -> Self {
        let centre = (2.0 * step).ln();
        Self { target, centre, updates: 0.0, mean_shortfall: 0.0, log_average: step.ln() }
    }

    /// Takes one transition's acceptance rate, and returns the step size to try next.
    pub fn update(&mut self, acceptance_rate: f64) -> f64 {
        /// The paper's γ. It has 0.05; a larger one keeps the steps nearer the start.
        const SHRINKAGE: f64 = 0.15;
        self.updates += 1.0;
        let t = self.updates;
        self.mean_shortfall += (self.target - acceptance_rate - self.mean_shortfall) / (t + 10.0);
        let log_step = self.centre - self.mean_shortfall * t.sqrt() / SHRINKAGE;
        let step = log_step.exp().clamp(MIN_STEP, MAX_STEP);
        self.log_average += (step.ln() - self.log_average) * t.powf(-0.75);
        step
    }

    /// The step size to sample with.
    pub fn settled(&self) -> f64 {
        self.log_average.exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn the_step_settles_where_acceptance_meets_its_target() {
        let acceptance = |step: f64| (-(step / 0.01).powi(2)).exp();
        let wanted = 0.01 * (-0.8f64.ln()).sqrt();
        let mut step = search(1.0, 0.8, acceptance);
        assert!(step <= wanted && wanted < 2.0 * step);
        let mut averaging = DualAveraging::new(step, 0.8);
        for _ in 0..1000 {
            step = averaging.update(acceptance(step));
        }
        assert_close(averaging.settled() / wanted, 1.0, 0.02);
    }
}
