//! Main effects for a network of which the user gives only the weights.

use ndarray::ArrayView2;

use crate::data::{Column, Scale, Table};
use crate::error::Result;
use crate::joint::Joint;
use crate::kernel::Padded;

/// The `main` for [`Joint::from_matrices`] that makes every variable symmetric: about its middle
/// category, or about zero. When the others are at their centres, an ordinal variable is binomial,
/// and a Blume-Capel variable has the curvature of that binomial.
///
/// With main effects of zero, positive weights would drive all rows to the top category.
pub fn centred_main_effects(table: &Table, pairwise: ArrayView2<'_, f64>) -> Result<Vec<Vec<f64>>> {
    let columns = table.columns();
    let with_slope =
        |column: &Column, slope| column.scale().map_or(vec![0.0], |scale| bell(scale, slope));
    let flat: Vec<_> = columns.iter().map(|column| with_slope(column, 0.0)).collect();
    let joint = Joint::from_matrices(table, &flat, pairwise)?;
    let rest_score = |i: usize| {
        let term = |&(j, coupling): &(usize, f64)| Some(coupling * middle(columns[j].scale()?));
        joint.neighbours[i].iter().filter_map(term).sum::<f64>()
    };
    let mut main: Vec<_> =
        (0..columns.len()).map(|i| with_slope(&columns[i], -rest_score(i))).collect();

    // Given the discrete scores x, the continuous ones have the mean m + 2Θ⁻¹Bᵀx.
    let mut means = Padded::zeros(table.continuous().count());
    table.continuous().enumerate().for_each(|(k, i)| means[k] = -rest_score(i));
    joint.factor()?.solve_in_place(&mut means);
    table.continuous().enumerate().for_each(|(k, i)| main[i][0] = means[k]);
    Ok(main)
}

/// The score halfway between those of the lowest and the highest category.
fn middle(scale: Scale) -> f64 {
    scale.score((scale.categories - 1) as f64 / 2.0)
}

/// The main effects of a binomial-like distribution about the middle category, with a `slope`
/// added.
fn bell(scale: Scale, slope: f64) -> Vec<f64> {
    let top = (scale.categories - 1) as f64;
    if scale.baseline.is_some() {
        return vec![slope + 4.0 * middle(scale) / top, -2.0 / top];
    }
    let step = |threshold: &mut f64, code: f64| {
        *threshold += slope + ((top + 1.0 - code) / code).ln();
        Some(*threshold)
    };
    (1..scale.categories).map(|code| code as f64).scan(0.0, step).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::predictive::{SimulationSettings, simulate};
    use crate::progress::Progress;
    use crate::testing::assert_mean;

    #[test]
    fn every_kind_of_variable_lies_about_its_centre() {
        let columns = vec![
            Column::coded("ordinal", Scale::ordinal(4), Vec::new()),
            Column::continuous("y", Vec::new()),
            Column::coded("blume-capel", Scale::blume_capel(5, 1), Vec::new()),
            Column::continuous("z", Vec::new()),
        ];
        let pairwise = array![
            [0.0, 0.2, 0.15, 0.0],
            [0.2, 1.0, 0.0, -0.4],
            [0.15, 0.0, 0.0, -0.1],
            [0.0, -0.4, -0.1, 2.0]
        ];
        let table = Table::new(columns).unwrap();
        let main = centred_main_effects(&table, pairwise.view()).unwrap();
        let joint = Joint::from_matrices(&table, &main, pairwise.view()).unwrap();
        let settings = SimulationSettings { rows: 20_000, least_sweeps: 0, seed: 1 };
        let rows = simulate(&joint.into(), settings, &Progress::default()).unwrap();
        for (column, centre) in rows.columns().into_iter().zip([1.5, 0.0, 2.0, 0.0]) {
            assert_mean(column.iter().copied(), centre);
        }
    }
}
