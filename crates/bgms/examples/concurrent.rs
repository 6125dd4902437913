//! A service's view: several fits share one thread pool, and one of them is cancelled.

use std::time::Duration;

use bgms::random::{normal, stream};
use bgms::{Bgm, Column, Error, Progress, Table, Verdict};

/// A binary variable that drives one measurement and not another.
fn table(seed: u64) -> bgms::Result<Table> {
    let mut rng = stream(seed, 0);
    let group: Vec<f64> = (0..500).map(|row| f64::from(row % 2)).collect();
    Table::new(vec![
        Column::ordinal("group", &group),
        Column::continuous("driven", group.iter().map(|x| x + normal(&mut rng)).collect()),
        Column::continuous("noise", group.iter().map(|_| normal(&mut rng)).collect()),
    ])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let requests =
        [(2000, Progress::default()), (500_000, Progress::default()), (2000, Progress::default())];

    let outcomes = std::thread::scope(|scope| {
        let handles = (0..).zip(&requests).map(|(seed, (iter, progress))| {
            let pool = &pool;
            scope.spawn(move || {
                Bgm::new(table(seed)?).seed(seed).iter(*iter).pool(pool).progress(progress).fit()
            })
        });
        let handles: Vec<_> = handles.collect();
        let long = &requests[1].1;
        while long.status().task != "sampling" && !handles[1].is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        println!("cancelling the long fit at {:?}", long.status());
        long.cancel();
        handles
            .into_iter()
            .map(|handle| handle.join().expect("a fit never panics"))
            .collect::<Vec<_>>()
    });

    assert!(matches!(outcomes[1], Err(Error::Cancelled)));
    for fit in [&outcomes[0], &outcomes[2]] {
        let edge = fit.as_ref().map_err(Error::clone)?.edges()[0];
        println!("{} – {}: weight {:.2}", edge.a, edge.b, edge.weight.mean);
        assert_eq!(edge.inclusion.map(|evidence| evidence.verdict(10.0)), Some(Verdict::Present));
    }
    Ok(())
}
