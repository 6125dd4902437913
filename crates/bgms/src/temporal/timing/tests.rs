//! Schedules are simulated with known prompts, and read back from their times alone.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{TimeScale, Timing};

/// Midnight on 1 March 2021, in Unix time.
const START: f64 = 1_614_556_800.0;

/// The hour of an answer, from its person, day and prompt and a uniform number.
type Hour = fn(f64, f64, f64, f64) -> f64;

#[derive(Default)]
struct Diary {
    person: Vec<usize>,
    day: Vec<i64>,
    prompt: Vec<i64>,
    /// Since midnight before the first day.
    hours: Vec<f64>,
}

impl Diary {
    fn new(people: usize, days: i64, prompts: i64, answered: f64, hour: Hour) -> Self {
        let (mut rng, mut diary) = (ChaCha8Rng::seed_from_u64(1), Self::default());
        for person in 0..people {
            for (day, prompt) in (0..days).flat_map(|day| (0..prompts).map(move |k| (day, k))) {
                let hour = hour(person as f64, day as f64, prompt as f64, rng.random());
                if rng.random::<f64>() < answered {
                    diary.person.push(person);
                    diary.day.push(day);
                    diary.prompt.push(prompt + 1);
                    diary.hours.push(24.0 * day as f64 + hour);
                }
            }
        }
        diary
    }

    fn seconds(&self) -> Vec<f64> {
        self.hours.iter().map(|hours| START + 3600.0 * hours).collect()
    }

    fn read(&self, day: Option<&[i64]>, time: &[f64], scale: TimeScale) -> Timing {
        Timing::read(&self.person, day, time, scale).unwrap()
    }

    /// The share of rows whose prompt is wrong. Nights must be right everywhere.
    fn errors(&self, timing: &Timing) -> f64 {
        let (day, step) = (timing.occasions.day.as_ref().unwrap(), &timing.occasions.step);
        for row in (1..day.len()).filter(|&row| self.person[row] == self.person[row - 1]) {
            assert_eq!(day[row] - day[row - 1], self.day[row] - self.day[row - 1]);
        }
        step.iter().zip(&self.prompt).filter(|(a, b)| a != b).count() as f64 / step.len() as f64
    }

    /// Whether the steps, without days, are as far apart as the diary's days.
    fn has_a_step_a_day(&self, timing: &Timing) -> bool {
        let step = &timing.occasions.step;
        let mut rows = (1..step.len()).filter(|&row| self.person[row] == self.person[row - 1]);
        timing.occasions.day.is_none()
            && rows.all(|row| step[row] - step[row - 1] == self.day[row] - self.day[row - 1])
    }
}

/// Mostly within minutes, and at most `longest` hours.
fn delay(uniform: f64, longest: f64) -> f64 {
    longest * uniform.powi(4)
}

/// A number in 0..1 that looks random, but is the same for the same `key`.
fn scatter(key: f64) -> f64 {
    (key * 0.618_034).fract()
}

#[test]
fn prompts_are_found_from_timestamps() {
    let schedules: [(&str, usize, i64, f64, f64, Hour); 13] = [
        ("fixed", 40, 5, 0.75, 0.0, |_, _, k, u| 9.0 + 3.0 * k + delay(u, 1.0)),
        ("uneven", 40, 4, 0.7, 0.0, |_, _, k, u| {
            [8.0, 10.0, 15.0, 21.0][k as usize] + delay(u, 0.7)
        }),
        ("past midnight", 40, 5, 0.8, 0.0, |_, _, k, u| 11.5 + 3.0 * k + delay(u, 1.2)),
        ("blocks", 40, 10, 0.75, 0.04, |_, _, k, u| 7.5 + 1.5 * (k + u)),
        ("blocks, half missed", 40, 8, 0.5, 0.06, |_, _, k, u| 8.0 + 1.75 * (k + u)),
        ("blocks, one person", 1, 6, 0.7, 0.1, |_, _, k, u| 9.0 + 2.0 * (k + u)),
        ("own start", 40, 5, 0.75, 0.0, |p, _, k, u| {
            6.0 + 6.0 * scatter(p) + 3.0 * k + delay(u, 1.0)
        }),
        ("own blocks", 40, 6, 0.75, 0.04, |p, _, k, u| 6.0 + 5.0 * scatter(p) + 2.0 * (k + u)),
        ("own pace", 40, 6, 0.75, 0.01, |p, _, k, u| {
            8.0 + (2.2 + 0.8 * scatter(p)) * k + delay(u, 0.5)
        }),
        ("on waking", 40, 5, 0.75, 0.01, |p, d, k, u| {
            6.0 + 2.5 * scatter(14.0 * p + d) + 3.0 * k + delay(u, 0.5)
        }),
        ("summer time", 40, 6, 0.75, 0.0, |_, d, k, u| {
            9.0 - (d / 9.0).floor() + 2.0 * k + delay(u, 0.3)
        }),
        ("time zones", 40, 4, 0.8, 0.0, |p, _, k, u| {
            9.0 + [0.0, 0.0, -8.0, 10.0][p as usize % 4] + 4.0 * k + delay(u, 1.0)
        }),
        ("three a day", 40, 3, 0.8, 0.0, |_, _, k, u| 8.0 + 6.0 * k + delay(u, 1.0)),
    ];
    for (name, people, prompts, answered, tolerated, hour) in schedules {
        let diary = Diary::new(people, 14, prompts, answered, hour);
        let scaled = |by: f64| Vec::from_iter(diary.seconds().iter().map(|time| time * by));
        let since_start = Vec::from_iter(diary.hours.iter().map(|hours| hours - 9.3));
        for (day, time, scale) in [
            (None, diary.seconds(), TimeScale::Local),
            (None, scaled(1e3), TimeScale::Number),
            (None, since_start, TimeScale::Number),
            (Some(&diary.day[..]), diary.seconds(), TimeScale::Universal),
        ] {
            let timing = diary.read(day, &time, scale);
            let errors = diary.errors(&timing);
            assert!(errors <= tolerated, "{name}, {scale:?}: {errors}");
            assert!(timing.cautions.is_empty(), "{name}: {:?}", timing.cautions);
        }
    }
}

#[test]
fn an_answer_after_midnight_ends_its_day() {
    let diary = Diary::new(30, 10, 5, 0.8, |_, _, k, u| 11.5 + 3.0 * k + delay(u, 1.2));
    let dates = Vec::from_iter(diary.hours.iter().map(|hours| (hours / 24.0) as i64));
    assert_ne!(dates, diary.day);
    assert_eq!(diary.errors(&diary.read(Some(&dates), &diary.seconds(), TimeScale::Local)), 0.0);
    let forms: [fn(f64) -> f64; 3] =
        [|x| x, |x| (60.0 * x).floor(), |x| 100.0 * x.floor() + (60.0 * x.fract()).floor()];
    for form in forms {
        let of_day = Vec::from_iter(diary.hours.iter().map(|hours| form(hours % 24.0)));
        assert_eq!(diary.errors(&diary.read(Some(&diary.day), &of_day, TimeScale::Number)), 0.0);
    }
}

#[test]
fn a_long_pause_by_day_needs_a_local_clock_or_the_day() {
    let diary = Diary::new(30, 14, 2, 0.8, |_, _, k, u| 7.0 + 15.0 * k + delay(u, 2.5));
    let seconds = diary.seconds();
    assert_eq!(diary.errors(&diary.read(None, &seconds, TimeScale::Local)), 0.0);
    assert_eq!(diary.errors(&diary.read(Some(&diary.day), &seconds, TimeScale::Number)), 0.0);
    let refusal = Timing::read(&diary.person, None, &seconds, TimeScale::Universal).unwrap_err();
    assert!(refusal.to_string().contains("which is the night"));
    assert!(Timing::read(&diary.person, None, &diary.hours, TimeScale::Number).is_err());

    let hour: Hour = |_, _, k, u| [7.0, 12.0, 23.0][k as usize] + delay(u, 0.8);
    let diary = Diary::new(30, 14, 3, 0.8, hour);
    assert_eq!(diary.errors(&diary.read(None, &diary.seconds(), TimeScale::Local)), 0.0);
    assert!(Timing::read(&diary.person, None, &diary.seconds(), TimeScale::Number).is_err());
}

#[test]
fn extra_answers_add_no_prompt() {
    let mut diary = Diary::new(40, 14, 5, 0.9, |_, _, k, u| 9.0 + 3.0 * k + delay(u, 1.0));
    for row in [2000, 1500, 1000, 700, 500, 100] {
        diary.person.insert(row, diary.person[row]);
        diary.day.insert(row, diary.day[row]);
        diary.prompt.insert(row, diary.prompt[row]);
        diary.hours.insert(row, diary.hours[row] - 0.01);
    }
    let timing = diary.read(None, &diary.seconds(), TimeScale::Local);
    assert!(diary.errors(&timing) < 0.01);
    assert!(timing.cautions[0].starts_with("The times show 5 prompts a day"));
}

#[test]
fn daily_and_weekly_diaries_have_no_days() {
    let daily: [Hour; 4] = [
        |_, _, _, u| 21.0 + delay(u, 5.0),
        |_, _, _, u| 7.0 + 16.0 * u,
        |_, _, _, u| if u < 0.1 { 32.0 } else { 20.0 + 3.0 * u },
        |p, _, _, u| 24.0 * scatter(p) + 2.0 * u,
    ];
    for (k, hour) in daily.into_iter().enumerate() {
        let diary = Diary::new(30, 28, 1, 0.8, hour);
        assert!(
            diary.has_a_step_a_day(&diary.read(None, &diary.seconds(), TimeScale::Local)),
            "{k}"
        );
    }
    for (people, weeks) in [(1, 60), (30, 12), (30, 50)] {
        let weekly: Hour = |p, week, _, u| 24.0 * (6.0 * week + 40.0 * scatter(p) + delay(u, 3.0));
        let diary = Diary::new(people, weeks, 1, 0.8, weekly);
        let timing = diary.read(None, &diary.seconds(), TimeScale::Local);
        assert!(diary.has_a_step_a_day(&timing), "{people}, {weeks}: {}", timing.reading);
    }
}

#[test]
fn prompts_round_the_clock_have_no_nights() {
    let diary = Diary::new(5, 10, 6, 0.9, |_, _, k, u| 4.0 * k + delay(u, 0.5));
    let timing = diary.read(None, &diary.seconds(), TimeScale::Local);
    assert!(timing.occasions.day.is_none() && timing.reading.contains("4 hours"));
}

#[test]
fn a_running_number_becomes_the_place_in_the_day() {
    let diary = Diary::new(20, 5, 6, 0.6, |_, _, _, _| 0.0);
    let rows = 0..diary.day.len();
    let number = |row: usize| (6 * diary.day[row] + diary.prompt[row]) as f64;
    let running = Vec::from_iter(rows.clone().map(number));
    assert_eq!(diary.errors(&diary.read(Some(&diary.day), &running, TimeScale::Number)), 0.0);
    let alone = diary.read(None, &running, TimeScale::Number).occasions;
    assert!(alone.day.is_none() && alone.step.iter().zip(&running).all(|(&a, &b)| a as f64 == b));

    let answers = Vec::from_iter(rows.map(|row| row as f64));
    let timing = diary.read(Some(&diary.day), &answers, TimeScale::Number);
    assert!(timing.cautions[0].contains("count the answers"));
}

#[test]
fn waves_are_successive_however_they_are_named() {
    let panels: [(Hour, bool); 8] = [
        (|_, _, k, _| 2006.0 + 2.0 * k, true),
        (|_, _, k, _| 0.1 * k, true),
        (|_, _, k, _| [0.0, 1.0, 2.0, 4.0][k as usize], false),
        (|_, _, k, _| [0.0, 3.0, 12.0, 24.0][k as usize], false),
        (|_, _, k, _| [0.0, 3.0, 6.0, 12.0][k as usize], false),
        (|_, _, k, u| (365.0 * k + 120.0 * u).round(), true),
        (|_, _, k, u| [0.0, 90.0, 365.0, 730.0][k as usize] + 30.0 * u, false),
        // A few people are measured a month late.
        (|_, _, k, u| [0.0, 3.0, 12.0, 24.0][k as usize] + (u / 0.97).floor(), false),
    ];
    for (k, (time, is_even)) in panels.into_iter().enumerate() {
        let panel = Diary::new(200, 1, 4, 0.8, time);
        let timing = panel.read(None, &panel.hours, TimeScale::Number);
        assert_eq!(timing.occasions.step, panel.prompt, "{k}");
        assert_eq!(timing.cautions.is_empty(), is_even, "{k}");
    }
    // People enter over two years, and are seen after 3 and 12 months.
    let entry: Hour =
        |p, _, k, u| 24.0 * (730.0 * scatter(p) + [0.0, 90.0, 365.0][k as usize] + 20.0 * u);
    let panel = Diary::new(200, 1, 3, 1.0, entry);
    assert_eq!(panel.read(None, &panel.seconds(), TimeScale::Local).occasions.step, panel.prompt);

    let without_third = Diary::new(50, 1, 4, 0.9, |_, _, k, _| [1.0, 2.0, 4.0, 5.0][k as usize]);
    let step = without_third.read(None, &without_third.hours, TimeScale::Number).occasions.step;
    assert!(step.iter().zip(&without_third.hours).all(|(&step, &wave)| step as f64 == wave));
}

#[test]
fn times_at_random_are_refused() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let time = Vec::from_iter((0..300).map(|_| 1000.0 * rng.random::<f64>()));
    let refusal = Timing::read(&[0; 300], None, &time, TimeScale::Number).unwrap_err();
    assert!(refusal.to_string().contains("follows no schedule"));
}

#[test]
fn no_times_cause_a_panic() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let sizes = [0.0, 1e-300, 1e-9, 0.1, 1.0, 7.0, 3600.0, 1e9, 1e17, -1.0];
    for trial in 0..3000 {
        let rows = rng.random_range(0..if trial % 10 == 0 { 80 } else { 8 });
        let (people, days) = (rng.random_range(1..12), rng.random_range(1..5));
        let person = Vec::from_iter((0..rows).map(|_| rng.random_range(0..people)));
        let day = Vec::from_iter((0..rows).map(|_| rng.random_range(0..days)));
        let scales = [(); 2].map(|()| sizes[rng.random_range(0..sizes.len())]);
        let mut time = |_| scales[rng.random_range(0..2)] * f64::from(rng.random_range(0..99));
        let time = Vec::from_iter((0..rows).map(&mut time));
        let scale = [TimeScale::Number, TimeScale::Local, TimeScale::Universal][trial % 3];
        if let Ok(timing) = Timing::read(&person, (trial % 4 < 2).then_some(&day), &time, scale) {
            assert_eq!(timing.occasions.step.len(), rows);
        }
    }
}
