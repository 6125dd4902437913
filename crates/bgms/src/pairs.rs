//! The numbering of pairs of variables: (0, 1), (0, 2), …, (1, 2), …

/// How many pairs `variables` variables make.
#[inline]
pub fn pair_count(variables: usize) -> usize {
    variables * variables.saturating_sub(1) / 2
}

/// The number of the pair of two different variables, given in either order.
#[inline]
pub fn pair_index(variables: usize, i: usize, j: usize) -> usize {
    let (i, j) = (i.min(j), i.max(j));
    i * (2 * variables - i - 1) / 2 + j - i - 1
}

/// All pairs (i, j) with i < j, in the order of their numbers.
pub fn pairs(variables: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..variables).flat_map(move |i| (i + 1..variables).map(move |j| (i, j)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_follow_the_order_of_pairs() {
        assert_eq!(pairs(7).count(), pair_count(7));
        for (number, (i, j)) in pairs(7).enumerate() {
            assert_eq!([pair_index(7, i, j), pair_index(7, j, i)], [number; 2]);
        }
    }
}
