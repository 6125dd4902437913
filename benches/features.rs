//! The crate's part of features.py, which writes the tables to the folder that this is given.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use bgms::analysis::{Measure, any_moderation, overall, prior_sensitivity, rank_variables};
use bgms::data::{NaAction, RawColumn};
use bgms::storage::{from_bytes, to_bytes};
use bgms::temporal::{Occasions, TemporalPlan};
use bgms::{
    Bgm, Comparison, Covariate, Design, Fit, Likelihood, Moderator, Progress, SamplerSettings,
    Table,
};

/// The first three columns of a file, and the others.
type Columns = ([Vec<f64>; 3], Vec<RawColumn>);

fn read(path: &Path) -> Result<Columns, Box<dyn Error>> {
    let mut reader = csv::Reader::from_path(path)?;
    let mut columns =
        Vec::from_iter(reader.headers()?.iter().map(|name| RawColumn::new(name, Vec::new())));
    for row in reader.deserialize::<Vec<Option<f64>>>() {
        for (column, cell) in columns.iter_mut().zip(row?) {
            column.values.push(cell.unwrap_or(f64::NAN));
        }
    }
    let items = columns.split_off(3);
    Ok((std::array::from_fn(|k| columns[k].values.clone()), items))
}

fn timed<T>(name: &str, work: impl FnOnce() -> bgms::Result<T>) -> bgms::Result<T> {
    let start = Instant::now();
    work().inspect(|_| println!("{name} {}", start.elapsed().as_secs_f64()))
}

fn survey(file: &Path, progress: &Progress) -> Result<(), Box<dyn Error>> {
    let ([age, sex, weights], items) = read(file)?;
    let with = |covariates: &[Covariate], weights: Option<Vec<f64>>| {
        let design = Design { covariates: covariates.to_vec(), weights, clusters: None };
        let table = Table::from_raw_with(items.clone(), &design, NaAction::Listwise);
        table.map(|table| Bgm::new(table).seed(1))
    };
    let groups = Comparison::of(sex.iter().map(f64::to_string));
    let covariates = [Covariate::linear("age", age), Covariate::linear("sex", sex)];
    let plain = || with(&[], None);

    let fit = timed("fit", || plain()?.fit())?;
    timed("covariates", || with(&covariates, None)?.fit())?;
    timed("weights", || with(&[], Some(weights))?.fit())?;
    timed("overall", || overall(&plain()?.compare(groups).fit()?, None, 1, progress))?;
    timed("sensitivity", || prior_sensitivity(&plain()?.fit()?, &Default::default(), progress))?;
    timed("exact", || plain()?.likelihood(Likelihood::Exact).fit())?;
    timed("moderated", || {
        let fit = with(&covariates[..1], None)?.moderators([Moderator::of("age")]).fit()?;
        any_moderation(&fit, &["age"], None, 1, progress)
    })?;
    timed("stability", || rank_variables(&fit, Measure::default(), progress))?;
    let bytes = timed("save", || to_bytes(&fit))?;
    timed("load", || from_bytes::<Fit>(&bytes))?;
    Ok(())
}

fn diary(file: &Path, progress: &Progress) -> Result<(), Box<dyn Error>> {
    let ([person, day, beep], items) = read(file)?;
    let whole = |values: Vec<f64>| Vec::from_iter(values.into_iter().map(|x| x as i64));
    let person = person.into_iter().map(|number| number as usize).collect();
    let occasions = Occasions { person, day: Some(whole(day)), step: whole(beep) };
    let sampler = SamplerSettings { seed: 1, ..Default::default() };
    timed("temporal", || {
        let table = Table::from_raw(items, NaAction::Impute)?;
        TemporalPlan::new(table, occasions, Default::default(), &sampler, &[], progress)?
            .converged(progress)
    })?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    // A plain `cargo bench` gives no folder.
    let Some(folder) = std::env::args().nth(1).filter(|word| !word.starts_with('-')) else {
        return Ok(());
    };
    let (folder, progress) = (Path::new(&folder), Progress::default());
    survey(&folder.join("survey.csv"), &progress)?;
    diary(&folder.join("diary.csv"), &progress)
}
