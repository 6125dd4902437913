//! Whose each row is, and when it was measured.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};

/// The largest size of a step or day. The difference of two is then exact as an `f64`, too.
pub(super) const LARGEST_NUMBER: i64 = 1 << 52;

/// The person, day and step of each row of a table. The rows can be in any order.
///
/// A lag joins two rows of one person (and of one day, if there are days) whose steps differ by 1. A
/// larger difference means that prompts were missed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occasions {
    /// The row's person. People are numbered from 0 without gaps.
    pub person: Vec<usize>,
    /// The row's day, if there are several prompts a day. No lag joins two days.
    pub day: Option<Vec<i64>>,
    /// With days, the number of the prompt in its day. Without, the number of the prompt or wave.
    pub step: Vec<i64>,
}

impl Occasions {
    /// The numbers of the rows, in the order of person, day and step.
    ///
    /// # Panics
    /// If `person`, `day` and `step` differ in length.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.person.len()).collect();
        order.sort_by_key(|&row| self.key(row));
        order
    }

    /// Refuses occasions that do not describe a table of `rows` rows, with one row for each occasion.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        let one_a_row = format!("must have a value for each of the {rows} rows");
        require(self.person.len() == rows, "person", &one_a_row, self.person.len())?;
        for (argument, numbers) in [("step", Some(&self.step)), ("day", self.day.as_ref())] {
            let Some(numbers) = numbers else { continue };
            require(numbers.len() == rows, argument, &one_a_row, numbers.len())?;
            let range = -LARGEST_NUMBER..=LARGEST_NUMBER;
            if let Some(number) = numbers.iter().find(|number| !range.contains(number)) {
                let problem = format!("must lie between -2^52 and 2^52, not at {number}");
                return Err(Error::argument(argument, problem));
            }
        }

        let order = self.order();
        let mut next_person = 0;
        for &row in &order {
            if self.person[row] > next_person {
                let problem = format!(
                    "must number the people from 0 without gaps, but no row has {next_person}"
                );
                return Err(Error::argument("person", problem));
            }
            next_person = self.person[row] + 1;
        }
        match order.windows(2).find(|pair| self.key(pair[0]) == self.key(pair[1])) {
            None => Ok(()),
            Some(pair) => Err(Error::argument(
                "step",
                format!(
                    "is the same in rows {} and {} (counted from 0), which belong to one person{}; \
                     keep one row for each person and time",
                    pair[0],
                    pair[1],
                    if self.day.is_some() { " and day" } else { "" },
                ),
            )),
        }
    }

    fn key(&self, row: usize) -> (usize, Option<i64>, i64) {
        (self.person[row], self.day.as_ref().map(|day| day[row]), self.step[row])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn occasions(person: &[usize], day: Option<&[i64]>, step: &[i64]) -> Occasions {
        Occasions { person: person.to_vec(), day: day.map(<[i64]>::to_vec), step: step.to_vec() }
    }

    fn refusal(occasions: &Occasions, rows: usize) -> String {
        occasions.check(rows).unwrap_err().to_string()
    }

    #[test]
    fn rows_can_come_in_any_order() {
        let shuffled = occasions(&[1, 0, 0, 0], Some(&[1, 2, 1, 1]), &[1, 1, 3, 1]);
        assert_eq!(shuffled.check(4), Ok(()));
        assert_eq!(shuffled.order(), [3, 2, 1, 0]);
    }

    #[test]
    fn what_describes_no_table_is_refused() {
        assert!(refusal(&occasions(&[0, 0], None, &[1, 2]), 3).starts_with("person must have"));
        assert!(refusal(&occasions(&[0, 0], Some(&[1]), &[1, 2]), 2).starts_with("day must have"));
        assert!(refusal(&occasions(&[0, usize::MAX], None, &[1, 2]), 2).ends_with("no row has 1"));
        assert!(refusal(&occasions(&[1, 1], None, &[1, 2]), 2).ends_with("no row has 0"));
        assert!(refusal(&occasions(&[0, 0], None, &[i64::MIN, 2]), 2).contains("2^52"));
        assert!(refusal(&occasions(&[0, 1, 0], None, &[2, 2, 2]), 3).contains("rows 0 and 2"));
    }
}
