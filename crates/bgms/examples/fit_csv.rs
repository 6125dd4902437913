//! Fits a CSV file of numbers, and prints the edges as JSON.
//!
//!     cargo run --release --example fit_csv -- FILE [SEED]

use std::error::Error;

use bgms::Bgm;
use bgms::data::{NaAction, RawColumn, Table};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut reader = csv::Reader::from_path(arguments.next().ok_or("usage: fit_csv FILE [SEED]")?)?;
    let mut columns: Vec<RawColumn> =
        reader.headers()?.iter().map(|name| RawColumn::new(name, Vec::new())).collect();
    for row in reader.deserialize::<Vec<Option<f64>>>() {
        for (column, cell) in columns.iter_mut().zip(row?) {
            column.values.push(cell.unwrap_or(f64::NAN));
        }
    }

    let mut bgm = Bgm::new(Table::from_raw(columns, NaAction::Listwise)?);
    if let Some(seed) = arguments.next() {
        bgm = bgm.seed(seed.parse()?);
    }
    let fit = bgm.fit()?;
    for warning in fit.warnings() {
        eprintln!("warning: {}", warning.message);
    }
    println!("{}", serde_json::to_string_pretty(&fit.edges())?);
    Ok(())
}
