//! A model written outside the crate, on its runner: which of several noisy means are not zero?
//!
//! Each observation is N(θ_k, 1). θ_k is 0 or, if its indicator is on, N(0, 4).

use bgms::mcmc::{Chain, Run};
use bgms::model::{
    Block, Dimension, EdgeMoves, Family, Label, Layout, Model, NewtonProposal, Schema, State, Walk,
};
use bgms::posterior::{Check, Posterior};
use bgms::prior::{Density, GraphPrior};
use bgms::random::Stream;
use bgms::{EdgePrior, Prior, Progress, Result, SamplerSettings};

const SITES: [&str; 4] = ["north", "east", "south", "west"];

#[derive(Clone)]
struct SparseMeans {
    observations: Vec<f64>,
    slab: Density,
    layout: Layout,
    state: State,
}

impl SparseMeans {
    /// The log likelihood of θ_k against zero, with its slab. Slot 0 holds a mean that is always in.
    fn log_term(&self, slot: usize, theta: f64) -> f64 {
        theta * (self.observations[slot] - 0.5 * theta) + self.slab.log(theta)
    }
}

impl Model for SparseMeans {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        let sites = |first: usize| {
            Dimension::Listed(
                "site",
                SITES[first..].iter().map(|&site| Label::Text(site.into())).collect(),
            )
        };
        let family = Family {
            name: "indicator",
            phrase: "the effect at",
            dimension: sites(1),
            indicators: 0..3,
        };
        let blocks = vec![Block::new("theta", "the mean at", sites(0), 0..4)];
        Schema { blocks, families: vec![family], ..Schema::default() }
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], _: &mut Stream) -> Result<()> {
        self.state = State { graph: graph.to_vec(), ..State::zeros(&self.layout, 0) };
        Ok(())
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
            gradient[slot] = self.observations[slot] - theta - theta / 4.0;
            self.log_term(slot, theta)
        };
        self.layout.active(&self.state.graph).map(term).sum()
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        moves.sweep(rng, |indicator, moves, rng| {
            let (slot, present) = (indicator + 1, self.state.graph[indicator]);
            let proposal = NewtonProposal { slope: self.observations[slot], precision: 1.0 };
            let theta = if present { self.state.parameters[slot] } else { proposal.draw(rng) };
            if moves.decide(
                indicator,
                present,
                self.log_term(slot, theta) - proposal.log_density(theta),
                rng,
            ) {
                self.state.graph[indicator] = !present;
                self.state.parameters[slot] = if present { 0.0 } else { theta };
            }
        })
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        for slot in self.layout.active(&self.state.graph) {
            let old = self.state.parameters[slot];
            let new = old + walk.step(slot)?;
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

fn main() -> Result<()> {
    let observations = vec![1.0, 0.0, 1.5, -3.0];
    let layout = Layout::with_edges(1, 3);
    let slab = Prior::Normal { scale: 2.0 }.density("slab")?;
    let mut model = SparseMeans { observations, slab, state: State::zeros(&layout, 0), layout };

    let (settings, progress) =
        (SamplerSettings { seed: 1, ..Default::default() }, Progress::default());
    let run = Run::new(&mut model, GraphPrior::Sampled(EdgePrior::Bernoulli(0.5)), &settings)?;
    let (chains, schema) = (run.sample(&model, &progress)?, run.schema(&model));
    let posterior = Posterior::new(&model.layout, chains.iter().map(Chain::draws));
    let summary = posterior.summarise(&[0.0; 3], &progress)?;
    for (label, estimate) in summary.labelled(&schema) {
        println!("{label}: {:.2} ± {:.2}", estimate.mean, estimate.sd);
    }
    for (k, (evidence, y)) in summary.inclusions.iter().zip(&model.observations[1..]).enumerate() {
        // N(y; 0, 5) against N(y; 0, 1).
        let (exact, label) = (0.4 * y * y - 0.5 * 5f64.ln(), schema.describe_indicator(k));
        println!(
            "{label}: log BF {:.3} ± {:.3}, exactly {exact:.3}",
            evidence.log_bf, evidence.se_rb
        );
        assert!((evidence.log_bf - exact).abs() < 4.5 * evidence.se_rb);
    }
    assert_eq!(posterior.warnings(&summary, run.settings(), &schema), []);

    // So short a run has not converged, and its warning uses the model's own words.
    let brief = SamplerSettings { iter: 10, ..settings };
    let run = Run::new(&mut model, GraphPrior::Fixed(vec![true; 3]), &brief)?;
    let chains = run.sample(&model, &progress)?;
    let posterior = Posterior::new(&model.layout, chains.iter().map(Chain::draws));
    let warnings =
        posterior.warnings(&posterior.summarise(&[], &progress)?, run.settings(), &schema);
    warnings.iter().for_each(|warning| println!("{}", warning.message));
    assert!(
        warnings
            .iter()
            .any(|own| own.check == Check::NotConverged && own.message.contains("the mean at"))
    );
    Ok(())
}
