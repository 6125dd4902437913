//! Which covariances a fit can keep when it is shared without its rows.
//!
//! The covariances of a column with all others are a sum of rows, each weighted by its deviation in
//! that column. If one person alone said yes, the sum is that person's row. A combination of columns
//! can do this too, as the difference of two items that all but one person answered alike.

use crate::data::Basis;
use crate::error::Result;
use crate::kernel::dot;
use crate::progress::Progress;

/// At least this many people must differ from the commonest answer to an item.
const FEWEST_PEOPLE: usize = 5;

/// A person's leverage is the largest share that they have in the sum of squares of any combination
/// of the columns. It is at least ½ if a combination singles out two people, and 1 if it does one.
/// The limit lies below ½ by more than rounding.
const MOST_LEVERAGE: f64 = 0.49;

/// The indices, in order, of the columns of `codes` whose covariances must be withheld. The rows
/// have these `weights`.
///
/// Each column in turn joins those that are kept, unless few people differ on it or it would raise
/// somebody's leverage to the limit. So a table with few rows for each column keeps only some.
pub(super) fn revealing_columns(
    codes: &[Vec<u8>],
    weights: &[f64],
    progress: &Progress,
) -> Result<Vec<usize>> {
    let total: f64 = weights.iter().sum();
    let roots: Vec<f64> = weights.iter().map(|weight| (weight / total).sqrt()).collect();
    // It spans the constant and the columns that are kept.
    let mut basis = Basis(vec![roots.clone()]);
    let mut leverages: Vec<f64> = roots.iter().map(|root| root * root).collect();
    let mut revealing = Vec::new();
    for (index, column) in codes.iter().enumerate() {
        progress.check()?;
        let mut residual = roots.clone();
        residual.iter_mut().zip(column).for_each(|(root, &code)| *root *= f64::from(code));
        let total_squares = dot(&residual, &residual);
        basis.remove_from(&mut residual);
        let squares = dot(&residual, &residual);
        // A column that those kept already span tells nothing new.
        let is_new = squares > 1e-18 * total_squares;
        let raised = leverages.iter().zip(&residual).map(|(old, x)| old + x * x / squares);
        let raised: Vec<f64> = raised.collect();
        if people_off_the_mode(column) < FEWEST_PEOPLE
            || is_new && raised.iter().any(|&leverage| leverage > MOST_LEVERAGE)
        {
            revealing.push(index);
        } else if is_new {
            basis.0.push(residual.iter().map(|x| x * squares.sqrt().recip()).collect());
            leverages = raised;
        }
    }
    Ok(revealing)
}

fn people_off_the_mode(codes: &[u8]) -> usize {
    let mut counts = [0; 1 << u8::BITS];
    codes.iter().for_each(|&code| counts[usize::from(code)] += 1);
    codes.len() - counts.into_iter().max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(answer: impl Fn(usize) -> usize) -> Vec<u8> {
        (0..120).map(|row| answer(row) as u8).collect()
    }

    fn revealing(codes: &[Vec<u8>]) -> Vec<usize> {
        revealing_columns(codes, &[1.0; 120], &Progress::default()).unwrap()
    }

    #[test]
    fn an_item_on_which_few_people_differ_is_withheld() {
        let rare = |people: usize| item(move |row| usize::from(row < people));
        assert_eq!(revealing(&[item(|row| row % 3), rare(1), rare(4), rare(5)]), [1, 2]);
        assert_eq!(revealing(&[item(|row| usize::from(row != 7)), item(|row| row % 2)]), [0]);
    }

    #[test]
    fn an_item_that_completes_a_combination_of_one_or_two_people_is_withheld() {
        let (a, b) = (|row: usize| row % 2, |row: usize| row / 2 % 2);
        for people in [1, 2] {
            let sum = item(|row| a(row) + b(row) + usize::from(row < people));
            assert_eq!(revealing(&[item(a), item(b), sum, item(|row| row % 5)]), [2]);
        }
        assert_eq!(revealing(&[item(a), item(b), item(|row| a(row) + b(row))]), [0; 0]);
    }

    #[test]
    fn an_item_in_which_a_heavy_row_outweighs_the_others_is_withheld() {
        let codes = [item(|row| row % 2), item(|row| usize::from(row < 6))];
        let weights = Vec::from_iter((0..120).map(|row| if row == 0 { 10.0 } else { 1.0 }));
        assert_eq!(revealing(&codes), [0; 0]);
        assert_eq!(revealing_columns(&codes, &weights, &Progress::default()).unwrap(), [1]);
    }
}
