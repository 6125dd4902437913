//! The design effects of the changes in the weights that moderators bring.
//!
//! Row v has the influence u_v on a partial correlation. A change in it is the slope of u on a
//! moderator's column m, net of the other columns, so the row's influence on that is u_v m_v. Clusters
//! give it the variance V = Σ_c (Σ_v w_v u_v m_v)², and a likelihood takes that for U = Σ_v w_v u_v² m_v².
//! The design effect is V/U. It is below 1 where the same people are seen at several values of m.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::jackknife::{Jackknife, pooled_pairs};
use crate::data::{Basis, DummyCoded, Table};
use crate::error::{Error, Result};
use crate::kernel::Matrix;
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::settings::Moderator;

/// With fewer clusters at one of its labels, a moderator's V is mostly noise.
const FEWEST_CLUSTERS: usize = 3;

/// For each moderator, V/U of each pair. `fit` has the regressions of the whole `table`.
pub(super) fn ratios(
    DummyCoded { table, owners }: &DummyCoded,
    moderators: &[Moderator],
    fit: &Jackknife,
    progress: &Progress,
) -> Result<Vec<Vec<f64>>> {
    if moderators.is_empty() {
        return Ok(Vec::new());
    }
    let (rows, order) = (table.rows(), table.columns().len());
    let mut clusters = BTreeMap::<usize, Vec<usize>>::new();
    for row in 0..rows {
        let cluster = table.design().clusters.as_ref().map_or(row, |numbers| numbers[row]);
        clusters.entry(cluster).or_default().push(row);
    }
    let clusters = Vec::from_iter(clusters.into_values());
    moderators.iter().try_for_each(|moderator| check_clusters(table, moderator, &clusters))?;
    let mut residuals = Matrix::zeros(rows, order);
    (0..rows).for_each(|row| fit.write_residuals(row, residuals.row_mut(row)));

    // Every vector is multiplied by the root of its row's weight, so least squares are weighted.
    let roots = Vec::from_iter(fit.weights.iter().map(|weight| weight.sqrt()));
    let rooted = |column: Vec<f64>| Vec::from_iter(column.iter().zip(&roots).map(|(x, w)| x * w));
    let columns: Vec<Vec<Vec<f64>>> = (moderators.iter())
        .map(|moderator| moderator.coding().columns_of(table).into_iter().map(rooted).collect())
        .collect();
    let of_moderator = |place: usize| {
        let others = columns.iter().enumerate().filter(|other| other.0 != place);
        let all =
            [&roots].into_iter().chain(others.flat_map(|other| other.1)).chain(&columns[place]);
        let basis = orthonormal(all);
        let own = &basis.0[basis.0.len() - columns[place].len()..];
        // Leaving a cluster out changes a fit by its residuals over one less its leverage.
        let kept = |members: &Vec<usize>| {
            let leverage = |row: usize| basis.0.iter().map(|b| b[row].powi(2)).sum::<f64>();
            (1.0 - members.iter().map(|&row| leverage(row)).sum::<f64>()).max(0.5)
        };
        let kept = Vec::from_iter(clusters.iter().map(kept));
        let of_pair = |(&r, (a, b)): (&f64, (usize, usize))| {
            progress.check()?;
            let influence = |row: usize| {
                let (x, y) = (residuals[(row, a)], residuals[(row, b)]);
                x * y + 0.5 * r * (x * x + y * y)
            };
            let mut u = rooted((0..rows).map(influence).collect());
            basis.remove_from(&mut u);
            let (mut found, mut assumed) = (0.0, 0.0);
            for m in own {
                for (members, kept) in clusters.iter().zip(&kept) {
                    found += (members.iter().map(|&v| u[v] * m[v]).sum::<f64>() / kept).powi(2);
                }
                assumed += (0..rows).map(|v| (u[v] * m[v] / roots[v]).powi(2)).sum::<f64>();
            }
            Ok((found, assumed))
        };
        let by_pair = Vec::from_iter(fit.partial_correlations().iter().zip(pairs(order)));
        let sums: Vec<_> = by_pair.into_par_iter().map(of_pair).collect::<Result<_>>()?;
        let (found, assumed): (Vec<_>, Vec<_>) = sums.into_iter().unzip();
        let [found, assumed] = [found, assumed].map(|sums| pooled_pairs(&sums, owners));
        Ok(found.iter().zip(assumed).map(|(v, u)| v / u).collect())
    };
    (0..moderators.len()).map(of_moderator).collect()
}

/// An orthonormal vector for each of some independent `vectors`, by Gram and Schmidt.
fn orthonormal<'a>(vectors: impl Iterator<Item = &'a Vec<f64>>) -> Basis {
    let mut basis = Basis::default();
    for mut vector in vectors.cloned() {
        basis.remove_from(&mut vector);
        let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt();
        basis.0.push(vector.iter().map(|x| x / length).collect());
    }
    basis
}

/// Refuses a moderator of labels of which one, or one combination, occurs in too few clusters.
fn check_clusters(table: &Table, moderator: &Moderator, clusters: &[Vec<usize>]) -> Result<()> {
    let labelled = moderator.coding().factors().iter().filter(|factor| factor.labels > 0);
    let columns = Vec::from_iter(labelled.map(|f| &table.design().covariates[f.covariate].values));
    let mut seen = BTreeMap::<Vec<u64>, Vec<usize>>::new();
    for (cluster, members) in clusters.iter().enumerate() {
        for &row in members {
            let label = columns.iter().map(|values| (values[row] + 0.0).to_bits()).collect();
            let holders = seen.entry(label).or_default();
            holders.extend((holders.last() != Some(&cluster)).then_some(cluster));
        }
    }
    match seen.values().map(Vec::len).min() {
        Some(count @ ..FEWEST_CLUSTERS) => Err(Error::argument(
            "cluster",
            format!(
                "must give each label of the moderator {:?} {FEWEST_CLUSTERS} clusters, but one has {count}",
                moderator.name()
            ),
        )),
        _ => Ok(()),
    }
}
