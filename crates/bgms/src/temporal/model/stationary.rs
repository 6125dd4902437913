//! The stationary sds of an autoregression, and the standardised weights that follow from them.

use crate::kernel::{LaneMatrix, Lanes};

/// The sums have at most two to this power terms.
const DOUBLINGS: usize = 10;

/// The roots of the diagonal of Σ_k Bᵏ Σ Bᵏᵀ, whose number of terms doubles in each round.
///
/// A draw of B need not be stationary, and the sum then has no limit. It stops where Bᵏ has grown
/// past 10, so the result is the sd after a finite number of steps from the mean.
pub fn stationary_sds(lags: &LaneMatrix, mut covariance: LaneMatrix) -> Vec<Lanes> {
    let mut transposed = lags.transposed();
    for _ in 0..DOUBLINGS {
        let size = Lanes::dot(&transposed.entries, &transposed.entries);
        if size.0.iter().all(|&size| !(1e-9..100.0).contains(&size)) {
            break;
        }
        let goes_on = size.map(|size| f64::from(size < 100.0));
        transposed.entries.iter_mut().for_each(|entry| *entry *= goes_on);
        let half = covariance.transposed_times(&transposed);
        covariance.add_products(&transposed.entries, &half.entries);
        transposed = transposed.transposed().transposed_times(&transposed);
    }
    (0..lags.rows()).map(|j| covariance[(j, j)].map(f64::sqrt)).collect()
}

/// The standardised lags from a to b, and then the partial correlations, each with a down and b across.
pub fn standardized_weights(lags: &LaneMatrix, precision: &LaneMatrix) -> [LaneMatrix; 2] {
    let (order, sds) = (lags.rows(), stationary_sds(lags, precision.clone().factored().inverse()));
    let roots: Vec<Lanes> =
        (0..order).map(|j| precision[(j, j)].map(|x| x.sqrt().recip())).collect();
    let per_sd: Vec<Lanes> = sds.iter().map(|&sd| Lanes::ONE / sd).collect();
    [
        LaneMatrix::from_fn(order, order, |a, b| lags[(b, a)] * sds[a] * per_sd[b]),
        LaneMatrix::from_fn(order, order, |a, b| -precision[(a, b)] * roots[a] * roots[b]),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn a_chain_of_two_variables_has_its_closed_form_and_an_explosive_lane_stays_finite() {
        // x persists by φ, and y is 0.5 times the last x; both have unit innovations.
        let persistence = Lanes([0.0, 0.3, -0.6, 0.9, 0.98, 1.0, 1.5, 40.0]);
        let mut lags = LaneMatrix::zeros(2, 2);
        (lags[(0, 0)], lags[(1, 0)]) = (persistence, Lanes::splat(0.5));
        let [temporal, _] = standardized_weights(&lags, &LaneMatrix::identity(2));
        for (lane, phi) in persistence.0.into_iter().enumerate().take(5) {
            let explained = 0.25 / (1.0 - phi * phi);
            assert_close(temporal[(0, 1)].0[lane], (explained / (1.0 + explained)).sqrt(), 1e-8);
        }
        assert!(temporal.entries.iter().flat_map(|lanes| lanes.0).all(f64::is_finite));
    }
}
