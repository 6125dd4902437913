//! The order of labels that nobody has ordered. It depends on the labels alone.

use std::cmp::Ordering;

/// Words for what comes before other things, and for what comes after them, from first to last.
const EARLY: [&str; 10] =
    ["baseline", "before", "pre", "control", "controls", "healthy", "placebo", "no", "not", "low"];
const LATE: [&str; 5] = ["high", "after", "post", "follow", "followup"];

/// A number or a word of a label. The variants are in their order.
#[derive(PartialEq, PartialOrd)]
enum Part {
    Early(usize),
    Number(f64),
    Word(String),
    Late(usize),
}

/// The places of `labels`, from the first label in order to the last.
///
/// Numbers ascend. Other labels are compared number by number and word by word, without regard to
/// case, so that "wave 2" precedes "Wave 10". Words such as "pre", "before", "control" and "no"
/// come first, and "post", "after" and "follow-up" last.
///
/// ```
/// assert_eq!(bgms::data::label_order(&["post", "follow-up", "pre"]), [2, 0, 1]);
/// ```
pub fn label_order(labels: &[impl AsRef<str>]) -> Vec<usize> {
    let lower: Vec<String> = labels.iter().map(|label| label.as_ref().to_lowercase()).collect();
    let key = |(text, label): (&String, &str)| (parts(text, &lower), label.to_owned());
    let keys = Vec::from_iter(lower.iter().zip(labels.iter().map(AsRef::as_ref)).map(key));
    let mut places = Vec::from_iter(0..labels.len());
    places.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).unwrap_or(Ordering::Equal));
    places
}

fn parts(label: &str, all: &[String]) -> Vec<Part> {
    let number = |text: &str| text.trim().parse().ok().filter(|x: &f64| x.is_finite());
    if let Some(whole) = number(label) {
        return vec![Part::Number(whole)];
    }
    let is_numeric = |letter: &char| letter.is_ascii_digit() || *letter == '.';
    let letters: Vec<char> = label.chars().collect();
    let runs = letters
        .chunk_by(|a, b| is_numeric(a) && is_numeric(b) || a.is_alphabetic() && b.is_alphabetic());
    let part = |run: &[char]| {
        let text = String::from_iter(run);
        // "pretest" and "posttest" are stages, but "pregnant" and "postal" are not.
        let is_stage = |&(prefix, opposite): &(&str, &str)| {
            let twin = text.strip_prefix(prefix).map(|rest| format!("{opposite}{rest}"));
            twin.is_some_and(|twin| all.iter().any(|label| label.contains(&twin)))
        };
        let stage = [("pre", "post"), ("post", "pre")].into_iter().find(is_stage);
        let word = stage.map_or(text.as_str(), |(prefix, _)| prefix);
        let place = |words: &[&str]| words.iter().position(|known| *known == word);
        (place(&EARLY).map(Part::Early))
            .or(place(&LATE).map(Part::Late))
            .or(number(word).map(Part::Number))
            .unwrap_or_else(|| Part::Word(word.into()))
    };
    runs.filter(|run| run.iter().any(|letter| letter.is_alphanumeric())).map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_get_the_order_that_a_reader_expects_however_they_come() {
        for expected in [
            &["-2", "-0.5", "9", "10", "1e3"][..],
            &["wave 2", "Wave 10", "wave 11"],
            &["0.25 mg", "0.5 mg", "10 mg"],
            &["Pretest", "midway", "Posttest", "Follow-up"],
            &["before", "after"],
            &["T1 post", "T2 pre", "T2 post"],
            &["postal", "pregnant"],
            &["control", "ADHD", "autism"],
            &["not depressed", "depressed"],
            &["low", "medium", "high"],
            &["", "A", "a", "nan"],
        ] {
            let mut labels = expected.to_vec();
            for _ in 0..2 {
                let sorted = Vec::from_iter(label_order(&labels).into_iter().map(|k| labels[k]));
                assert_eq!(sorted, expected);
                labels.reverse();
            }
        }
    }
}
