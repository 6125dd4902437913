//! The rows of a table as the kernels read them: merged, weighted and ordered.

use crate::data::{Column, Table};
use crate::kernel::LANES;

/// Rows of the table that count as one, with their total weight.
pub(super) type Merged = (f64, Vec<usize>);

/// Merges the rows that are complete and identical in `columns` and in the covariates.
pub(super) fn merged_rows(columns: &[&Column], table: &Table) -> Vec<Merged> {
    let all = || columns.iter().map(|column| &column.values).chain(table.terms());
    let cells = |row: usize| all().map(move |values| values[row]);
    let mut rows: Vec<usize> = (0..table.rows()).collect();
    rows.sort_by(|&a, &b| cells(a).map(f64::to_bits).cmp(cells(b).map(f64::to_bits)));
    let weighed = |rows: &[usize]| (rows.iter().map(|&row| table.weight(row)).sum(), rows.to_vec());
    // NaN equals nothing, so a row with a missing cell stays alone.
    let mut merged: Vec<Merged> =
        rows.chunk_by(|&a, &b| cells(a).eq(cells(b))).map(weighed).collect();
    merged.sort_by(|a, b| b.0.total_cmp(&a.0));
    if table.weights().is_some() {
        return in_strips(pooled(merged));
    }
    // The rows that occur once come first and fill whole blocks of one weight. The padding then
    // falls among the repeated rows, whose weights are uneven anyway.
    merged.reverse();
    merged
}

/// Pools sorted rows whose weights lie within 2%, and gives them their mean weight, because rows of
/// one weight share a logarithm in the kernel. That moves an estimate by about 0.006 standard
/// errors, which is below Monte Carlo error, and not at all if the weights take only a few values.
fn pooled(rows: Vec<Merged>) -> Vec<Vec<Merged>> {
    let mut pools: Vec<Vec<Merged>> = Vec::new();
    for row in rows {
        match pools.last_mut() {
            Some(pool) if pool[0].0 <= 1.02 * row.0 => pool.push(row),
            _ => pools.push(vec![row]),
        }
    }
    for pool in &mut pools {
        let mean = summable(pool.iter().map(|row| row.0).sum::<f64>() / pool.len() as f64);
        pool.iter_mut().for_each(|row| row.0 = mean);
    }
    pools
}

/// Lays the pools out so that each lane keeps its weight over many blocks. A *strip* is a part of a
/// pool that fills one lane of 2ᵏ blocks, and strips of one length go side by side.
fn in_strips(mut pools: Vec<Vec<Merged>>) -> Vec<Merged> {
    let mut rows = Vec::new();
    for length in (1..=7).rev().map(|k| 1 << k) {
        let mut wanted =
            pools.iter().map(|pool| pool.len() / length).sum::<usize>() / LANES * LANES;
        let mut strips = Vec::new();
        for pool in &mut pools {
            while wanted > 0 && pool.len() >= length {
                strips.push(pool.split_off(pool.len() - length));
                wanted -= 1;
            }
        }
        for side_by_side in strips.chunks_mut(LANES) {
            (0..length).for_each(|_| rows.extend(side_by_side.iter_mut().filter_map(Vec::pop)));
        }
    }
    rows.extend(pools.into_iter().flatten());
    rows
}

/// The nearest multiple of 2⁻²⁶. Sums of those are exact, and so the same in any order.
pub(super) fn summable(x: f64) -> f64 {
    const STEPS: f64 = (1 << 26) as f64;
    (x * STEPS).round() / STEPS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, normals};

    #[test]
    fn every_row_keeps_nearly_its_weight_and_most_blocks_repeat_the_last() {
        let weights = crate::math::sorted(normals(1, 2000).iter().map(|z| (0.5 * z).exp()));
        let rows = weights.iter().enumerate().rev().map(|(row, &weight)| (weight, vec![row]));
        let mut laid = in_strips(pooled(rows.collect()));
        let blocks: Vec<Vec<f64>> =
            laid.chunks(LANES).map(|b| b.iter().map(|row| row.0).collect()).collect();
        assert!(4 * blocks.chunk_by(|a, b| a == b).count() < blocks.len());
        assert_close(laid.iter().map(|row| row.0).sum(), weights.iter().sum(), 1e-8);
        laid.sort_by_key(|row| row.1[0]);
        assert_eq!(laid.len(), weights.len());
        laid.iter().zip(weights).for_each(|(row, weight)| assert_close(row.0 / weight, 1.0, 0.02));
    }
}
