//! A model written outside the crate, with two networks that have separate priors. One is directed.
//!
//! The data are estimates of lagged and of concurrent effects among four symptoms, such as a
//! meta-analysis gives. Each is N(θ, `ERROR`²). Its θ is 0 or, if its indicator is on, N(0, `SLAB`²).

use bgms::analysis::{self, Direction, Measure};
use bgms::model::{
    Block, Dimension, EdgeMoves, Family, Layout, Model, NetworkSchema, NewtonProposal, Schema,
    State, Walk,
};
use bgms::prior::{Beta, GraphPrior};
use bgms::random::Stream;
use bgms::{CustomPlan, EdgePrior, Progress, Result, SamplerSettings, Verdict};

const NODES: [&str; 4] = ["sleep", "fatigue", "mood", "worry"];
const ERROR: f64 = 0.03;
const SLAB: f64 = 0.3;

/// From each node, in turn, to each node.
const LAGGED: [f64; 16] =
    [0.3, 0.4, 0.25, 0.0, 0.0, 0.3, 0.07, 0.0, 0.01, 0.0, 0.3, 0.0, -0.05, 0.0, 0.2, 0.3];
/// The pairs (0, 1), (0, 2), …, (2, 3).
const CONCURRENT: [f64; 6] = [0.35, 0.0, 0.06, 0.2, -0.08, 0.3];

/// Slot k holds the θ of estimate k, and indicator k governs it.
#[derive(Clone)]
struct Effects {
    estimates: Vec<f64>,
    layout: Layout,
    state: State,
}

impl Effects {
    /// The log likelihood of `theta` against zero, plus the log density of the slab.
    fn log_term(&self, slot: usize, theta: f64) -> f64 {
        let slab = NewtonProposal { slope: 0.0, precision: SLAB.powi(-2) };
        theta * (self.estimates[slot] - 0.5 * theta) / ERROR.powi(2) + slab.log_density(theta)
    }
}

impl Model for Effects {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        let mut schema = Schema { nodes: NODES.map(String::from).into(), ..Schema::default() };
        for (name, dimension, indicators) in
            [("lagged", Dimension::OrderedPairs, 0..16), ("concurrent", Dimension::Pairs, 16..22)]
        {
            let slots = indicators.clone();
            schema.blocks.push(Block::new(name, "the weight of", dimension.clone(), slots));
            schema.families.push(Family { name, phrase: "the edge", dimension, indicators });
            schema.networks.push(NetworkSchema::new(name, name, Some(name)));
        }
        schema
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], _: &mut Stream) -> Result<()> {
        self.restore(&State { graph: graph.to_vec(), ..State::zeros(&self.layout, 0) })
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        Ok(())
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        let term = |slot: usize| {
            let theta = self.state.parameters[slot];
            gradient[slot] = (self.estimates[slot] - theta) / ERROR.powi(2) - theta / SLAB.powi(2);
            self.log_term(slot, theta)
        };
        self.layout.active(&self.state.graph).map(term).sum()
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        moves.sweep(rng, |k, moves, rng| {
            let (present, precision) = (self.state.graph[k], ERROR.powi(-2));
            let proposal = NewtonProposal { slope: precision * self.estimates[k], precision };
            let theta = if present { self.state.parameters[k] } else { proposal.draw(rng) };
            if moves.decide(k, present, self.log_term(k, theta) - proposal.log_density(theta), rng)
            {
                self.state.graph[k] = !present;
                self.state.parameters[k] = if present { 0.0 } else { theta };
            }
        })
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        for slot in self.layout.active(&self.state.graph) {
            let old = self.state.parameters[slot];
            let new = old + ERROR * walk.step(slot)?;
            if walk.accept(slot, self.log_term(slot, new) - self.log_term(slot, old)) {
                self.state.parameters[slot] = new;
            }
        }
        Ok(())
    }

    fn impute(&mut self, _: &mut Stream) -> Result<()> {
        Ok(())
    }
}

/// The exact posterior odds of edge `k`, by summing over all graphs of its network. `prior` gives a
/// graph's weight from its number of edges.
fn exact_odds(estimates: &[f64], k: usize, prior: fn(u32) -> f64) -> f64 {
    let variance = ERROR.powi(2) + SLAB.powi(2);
    let factor =
        |y: f64| (0.5 * y * y * (ERROR.powi(-2) - 1.0 / variance)).exp() * ERROR / variance.sqrt();
    let mut sums = [0.0; 2];
    for graph in 0..1u32 << estimates.len() {
        let present = estimates.iter().enumerate().filter(|(edge, _)| graph >> edge & 1 == 1);
        let likelihood: f64 = present.map(|(_, &y)| factor(y)).product();
        sums[(graph >> k & 1) as usize] += prior(graph.count_ones()) * likelihood;
    }
    sums[1] / sums[0]
}

fn main() -> Result<()> {
    let layout = Layout::with_edges(0, LAGGED.len() + CONCURRENT.len());
    let estimates = [&LAGGED[..], &CONCURRENT].concat();
    let model = Effects { estimates, state: State::zeros(&layout, 0), layout };
    let priors = GraphPrior::ByFamily(vec![
        ("lagged", EdgePrior::Bernoulli(0.2)),
        ("concurrent", EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: 1.0 })),
    ]);
    let (settings, progress) =
        (SamplerSettings { seed: 1, ..Default::default() }, &Progress::default());
    let fit = CustomPlan::new(model, priors, &settings)?.converged(progress)?;
    assert_eq!(fit.warnings(), []);

    // Bernoulli(0.2) has the odds 1/4, and the uniform θ gives m of 6 edges the weight m! (6 − m)!.
    let bernoulli: fn(u32) -> f64 = |edges| 0.25f64.powi(edges as i32);
    let uniform = |edges| (1..=edges).chain(1..=6 - edges).map(f64::from).product();
    let exact = [(&LAGGED[..], bernoulli, 0.25), (&CONCURRENT, uniform, 1.0)];
    for (network, (estimates, prior, prior_odds)) in fit.networks().zip(exact) {
        let link = if network.is_directed() { "→" } else { "–" };
        for (k, (edge, evidence)) in network.edges().iter().zip(network.inclusions()).enumerate() {
            let (log_bf, verdict) = (evidence.log_bf, evidence.verdict(10.0));
            println!(
                "{} {link} {}: {:.2}, log BF {log_bf:.2}, {verdict:?}",
                edge.a, edge.b, edge.weight.mean
            );
            assert_eq!(verdict == Verdict::Present, estimates[k].abs() >= 0.2);
            if !evidence.is_rough() {
                let exactly = (exact_odds(estimates, k, prior) / prior_odds).ln();
                assert!((log_bf - exactly).abs() < 4.5 * evidence.se_rb);
            }
        }
    }

    let lagged = fit.network("lagged")?;
    for (direction, leader) in [(Direction::Out, 0), (Direction::In, 2)] {
        let strength =
            analysis::directed_centrality(&lagged, Measure::default(), direction, progress)?;
        println!(
            "{direction:?}-strength is highest with probabilities {:.2?}",
            strength.most_central
        );
        assert!(strength.most_central[leader] > 0.5);
    }
    Ok(())
}
