//! A posterior whose log likelihood is replaced by a quadratic, and a Gibbs sampler for it that never
//! reads the data.
//!
//! With d for the parameters less a centre, the quadratic is Q = gᵀd − ½ dᵀHd. H is the model's
//! [`Curvature`] without the slabs, which stay exact. In each block of H, the local slots are their
//! regression on the shared ones plus an independent normal residual. So only the shared slots, the
//! *sites*, need Gibbs sweeps.

use std::f64::consts::LN_2;
use std::ops::Range;

use rand::RngExt;
use rand_distr::Exp1;

use crate::kernel::{LANES, Matrix, Padded, dot, with_best_instructions};
use crate::math::LOG_ROOT_TAU;
use crate::model::{Curvature, Model, Section, State};
use crate::prior::{Density, Hyperprior};
use crate::random::{self, Stream};

/// The prior of the graph, as the sweeps see it.
#[derive(Clone, Debug)]
pub(super) struct GraphOdds<'a> {
    /// By indicator, given the hyperparameters. Infinite ones hold an indicator.
    pub log_odds: Vec<f64>,
    pub priors: &'a [Hyperprior],
}

impl GraphOdds<'_> {
    /// Where most edges are undecided, a learned density mixes far more slowly than they do. So it is drawn
    /// between the sweeps. That needs no correction, as it depends on the data only through the graph.
    pub fn learn(&mut self, graph: &[bool], rng: &mut Stream) {
        for prior in self.priors {
            prior.redraw_log_odds(&graph[prior.range()], &mut self.log_odds[prior.range()], rng);
        }
    }
}

/// What a transition moves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    /// The sweeps over the sites.
    pub sweeps: usize,
    /// Whether the local slots only follow the sites. Their residuals are otherwise drawn afresh.
    pub keeps_residuals: bool,
}

/// A shared slot.
#[derive(Clone, Debug)]
struct Site {
    slot: usize,
    /// Its entries in [`Quadratic::places`].
    places: Range<usize>,
    /// Its indicator and its slab. `None` if it is always active; Q then holds its prior.
    selection: Option<(usize, Density)>,
    /// The diagonal entry of H, and the part of that which comes from the blocks.
    curvature: f64,
    from_blocks: f64,
    /// The variance and the sd of its conditional, if a normal curve stands in for its slab.
    variance: f64,
    sd: f64,
    /// That curve is exp(`log_height` − ½ `slab_precision` x²). It meets the slab at the centre.
    slab_precision: f64,
    log_height: f64,
    /// The log Bayes factor under that curve, if Q has no slope at zero.
    log_occam_factor: f64,
}

impl Site {
    /// The log of the slab over the normal curve that stands in for it.
    #[inline(always)]
    fn misfit(&self, x: f64) -> f64 {
        self.selection.map_or(0.0, |(_, slab)| {
            slab.log(x) + 0.5 * self.slab_precision * x * x - self.log_height
        })
    }
}

/// The quadratic, with the working memory of its sampler.
#[derive(Clone, Debug)]
pub(super) struct Quadratic {
    sites: Vec<Site>,
    /// Each block that a site is in, with its row there.
    places: Vec<(usize, usize)>,
    centre: Vec<f64>,
    /// By slot, for a site: the derivative of Q at the centre, if the local slots follow it.
    slopes: Vec<f64>,
    /// By slot, for a local one: the mean of U times its block's residual, where U is that block's factor.
    residual_means: Vec<f64>,
    /// For each block, its remainder times the d of its sites: what it takes from the derivative by each.
    forces: Vec<Padded>,
    /// The misfit of each site that is present, and zero for the others.
    misfits: Vec<f64>,
    departures: Departures,
    local: Padded,
    regression: Padded,
    gradient: Vec<f64>,
}

impl Quadratic {
    /// The quadratic about `centre` with the curvature of a `model`, which must have one, and no blocks of
    /// weights. It has yet to get its [gradient](Self::set_gradient).
    pub fn new(model: &dyn Model, centre: &[f64]) -> Self {
        let (curvature, layout) = (model.curvature(), model.layout());
        let mut by_slot = vec![Some(Vec::new()); layout.slots()];
        for (number, block) in curvature.blocks().iter().enumerate() {
            block.local.iter().for_each(|&slot| by_slot[slot] = None);
            for (row, &slot) in block.shared.iter().enumerate() {
                by_slot[slot].iter_mut().for_each(|places| places.push((number, row)));
            }
        }
        let (mut sites, mut places) = (Vec::new(), Vec::new());
        for (slot, held_by) in by_slot.into_iter().enumerate() {
            let Some(held_by) = held_by else { continue };
            let (from_blocks, precision) =
                (curvature.without_slab(slot), curvature.precision(slot));
            let selection = layout.indicator_of(slot).and_then(|k| Some((k, model.slab(k)?)));
            let slab = selection.map(|(_, slab)| slab);
            let slab_precision = if slab.is_some() { precision - from_blocks } else { 0.0 };
            let log_height = slab.map_or(0.0, |slab| slab.log(centre[slot]))
                + 0.5 * slab_precision * centre[slot].powi(2);
            sites.push(Site {
                places: places.len()..places.len() + held_by.len(),
                curvature: precision - slab_precision,
                variance: precision.recip(),
                sd: precision.sqrt().recip(),
                log_occam_factor: log_height + LOG_ROOT_TAU - 0.5 * precision.ln(),
                slot,
                selection,
                from_blocks,
                slab_precision,
                log_height,
            });
            places.extend(held_by);
        }
        let blocks = curvature.blocks().iter();
        let local = Padded::zeros(blocks.clone().map(|block| block.local.len()).max().unwrap_or(0));
        Self {
            centre: centre.to_vec(),
            slopes: vec![0.0; centre.len()],
            residual_means: vec![0.0; centre.len()],
            forces: blocks.map(|block| Padded::zeros(block.shared.len())).collect(),
            misfits: vec![0.0; sites.len()],
            gradient: vec![0.0; centre.len()],
            departures: Departures::default(),
            regression: local.clone(),
            local,
            sites,
            places,
        }
    }

    /// Sets g, by slot.
    pub fn set_gradient(&mut self, curvature: &Curvature, gradient: &[f64]) {
        self.slopes.copy_from_slice(gradient);
        for block in curvature.blocks() {
            let local = &mut self.local[..block.local.len()];
            local.iter_mut().zip(&block.local).for_each(|(x, &slot)| *x = gradient[slot]);
            for (k, &slot) in block.shared.iter().enumerate() {
                self.slopes[slot] += dot(local, block.slopes.row(k));
            }
            block.factor.solve_lower_in_place(local);
            local.iter().zip(&block.local).for_each(|(x, &slot)| self.residual_means[slot] = *x);
        }
    }

    /// Roughly the multiply-adds that take as long as one sweep.
    pub fn sweep_cost(curvature: &Curvature) -> f64 {
        const PER_ROW: usize = 200;
        let cost = |block: &Section| block.shared.len() * (PER_ROW + 2 * block.shared.len());
        curvature.blocks().iter().map(cost).sum::<usize>() as f64
    }

    /// The largest variance inflation factor of a site within a block. A sweep forgets about the
    /// reciprocal of that of where it started.
    pub fn collinearity(&self, curvature: &Curvature) -> f64 {
        let mut precisions =
            Vec::from_iter(curvature.blocks().iter().map(|block| block.remainder.clone()));
        for site in &self.sites {
            for &(block, k) in &self.places[site.places.clone()] {
                precisions[block][(k, k)] += site.variance.recip() - site.from_blocks;
            }
        }
        let largest = |precision: &Matrix| {
            let Ok(covariance) = precision.inverse() else { return f64::INFINITY };
            (0..precision.rows())
                .map(|k| precision[(k, k)] * covariance[(k, k)])
                .fold(1.0, f64::max)
        };
        precisions.iter().map(largest).fold(1.0, f64::max)
    }

    /// Moves `state` by a transition that is reversible under the quadratic, the slabs and the
    /// `prior` of the graph, and returns how much Q rose.
    ///
    /// All `sweeps` run in one direction, which is random. The reverse of one is then the other.
    /// A learned density must have been drawn given the graph of `state`, and be drawn again afterwards.
    pub fn redraw(
        &mut self,
        curvature: &Curvature,
        state: &mut State,
        prior: &mut GraphOdds,
        Extent { sweeps, keeps_residuals }: Extent,
        rng: &mut Stream,
    ) -> f64 {
        self.set_forces(curvature, &state.parameters);
        for (site, misfit) in self.sites.iter().zip(&mut self.misfits) {
            let is_present = site.selection.is_none_or(|(indicator, _)| state.graph[indicator]);
            *misfit = if is_present { site.misfit(state.parameters[site.slot]) } else { 0.0 };
        }
        let mut rise = -self.of_sites(&state.parameters);
        for block in curvature.blocks() {
            match keeps_residuals {
                true => self.add_regression(block, -1.0, &mut state.parameters),
                false => rise -= self.of_residual(block, &state.parameters),
            }
        }
        let (count, is_backward) = (self.sites.len(), rng.random::<bool>());
        with_best_instructions(
            #[inline(always)]
            || {
                for sweep in 0..sweeps {
                    if sweep > 0 {
                        prior.learn(&state.graph, rng);
                    }
                    for turn in 0..count {
                        let number = if is_backward { count - 1 - turn } else { turn };
                        self.update(number, curvature.blocks(), state, &prior.log_odds, rng);
                    }
                }
            },
        );
        for block in curvature.blocks() {
            match keeps_residuals {
                true => self.add_regression(block, 1.0, &mut state.parameters),
                false => rise += self.redraw_residual(block, &mut state.parameters, rng),
            }
        }
        rise + self.of_sites(&state.parameters)
    }

    /// The derivative of Q by every slot, at these `values`.
    pub fn gradient(&mut self, curvature: &Curvature, values: &[f64]) -> &[f64] {
        self.set_forces(curvature, values);
        for site in &self.sites {
            self.gradient[site.slot] = self.slope_of(site, values[site.slot]);
        }
        for block in curvature.blocks() {
            self.whiten_residual(block, values);
            let by_local = &mut self.local[..block.local.len()];
            by_local.iter_mut().for_each(|z| *z = -*z);
            block.factor.multiply_lower_in_place(by_local);
            by_local.iter().zip(&block.local).for_each(|(x, &slot)| self.gradient[slot] = *x);
            // A site's slope has the local slots following it, which here stay.
            for (k, &slot) in block.shared.iter().enumerate() {
                self.gradient[slot] -= dot(by_local, block.slopes.row(k));
            }
        }
        &self.gradient
    }

    fn set_forces(&mut self, curvature: &Curvature, values: &[f64]) {
        for (block, forces) in curvature.blocks().iter().zip(&mut self.forces) {
            self.departures.list(block, values, &self.centre);
            block.remainder.combine_rows(self.departures.0.iter().copied(), forces);
        }
    }

    /// Redraws a site and its indicator under the normal curve, and corrects for the slab by a
    /// Metropolis-Hastings step.
    #[inline(always)]
    fn update(
        &mut self,
        number: usize,
        blocks: &[Section],
        State { graph, parameters, .. }: &mut State,
        prior_log_odds: &[f64],
        rng: &mut Stream,
    ) {
        let site = &self.sites[number];
        let (old, places) = (parameters[site.slot], &self.places[site.places.clone()]);
        // Given the other sites, Q is this slope times x, less ½ curvature x².
        let slope = self.slope_of(site, old) + site.curvature * old;
        let was_present = site.selection.is_none_or(|(indicator, _)| graph[indicator]);
        let mut is_present = was_present;
        if let Some((indicator, _)) = site.selection {
            let log_odds = prior_log_odds[indicator]
                + site.log_occam_factor
                + 0.5 * slope * slope * site.variance;
            let toward_flip = if was_present { -log_odds } else { log_odds };
            // The cap ½ √odds keeps detailed balance, and stops an edge at even odds from alternating.
            is_present ^= -toward_flip.min(0.5 * toward_flip - LN_2) < rng.sample(Exp1);
        }
        if !(was_present || is_present) {
            return;
        }
        let (mut new, mut misfit) = (0.0, 0.0);
        if is_present {
            new = slope * site.variance + site.sd * random::normal(rng);
            misfit = site.misfit(new);
        }
        if misfit - self.misfits[number] < -rng.sample::<f64, _>(Exp1) {
            return;
        }
        (parameters[site.slot], self.misfits[number]) = (new, misfit);
        site.selection.iter().for_each(|&(indicator, _)| graph[indicator] = is_present);
        for &(block, k) in places {
            let row = blocks[block].remainder.row(k).as_chunks::<LANES>().0;
            for (forces, row) in self.forces[block].as_chunks_mut::<LANES>().0.iter_mut().zip(row) {
                *forces = std::array::from_fn(|lane| forces[lane] + (new - old) * row[lane]);
            }
        }
    }

    /// The derivative of Q by a site whose `value` this is.
    #[inline(always)]
    fn slope_of(&self, site: &Site, value: f64) -> f64 {
        let mut slope = self.slopes[site.slot]
            - (site.curvature - site.from_blocks) * (value - self.centre[site.slot]);
        for &(block, k) in &self.places[site.places.clone()] {
            slope -= self.forces[block][k];
        }
        slope
    }

    /// The sites' part of Q. Along a line, a quadratic rises by the mean of its slopes at the two ends.
    fn of_sites(&self, values: &[f64]) -> f64 {
        let part = |site @ &Site { slot, .. }: &Site| {
            (values[slot] - self.centre[slot])
                * (self.slopes[slot] + self.slope_of(site, values[slot]))
        };
        0.5 * self.sites.iter().map(part).sum::<f64>()
    }

    /// Computes what the sites add to the local slots of a block.
    fn regress(&mut self, block: &Section, values: &[f64]) {
        self.departures.list(block, values, &self.centre);
        block.slopes.combine_rows(self.departures.0.iter().copied(), &mut self.regression);
    }

    /// Adds a `multiple` of their [regression](Self::regress) to the local slots of a block.
    fn add_regression(&mut self, block: &Section, multiple: f64, values: &mut [f64]) {
        self.regress(block, values);
        for (&slot, part) in block.local.iter().zip(&*self.regression) {
            values[slot] += multiple * part;
        }
    }

    /// Computes the residual of a block's local slots, in the units that make it standard normal.
    fn whiten_residual(&mut self, block: &Section, values: &[f64]) {
        self.regress(block, values);
        let residual = &mut self.local[..block.local.len()];
        for (k, &slot) in block.local.iter().enumerate() {
            residual[k] = values[slot] - self.centre[slot] - self.regression[k];
        }
        block.factor.multiply_upper_in_place(residual);
        residual
            .iter_mut()
            .zip(&block.local)
            .for_each(|(z, &slot)| *z -= self.residual_means[slot]);
    }

    /// The part of Q that the residual of a block's local slots gives, up to a constant.
    fn of_residual(&mut self, block: &Section, values: &[f64]) -> f64 {
        self.whiten_residual(block, values);
        -0.5 * self.local[..block.local.len()].iter().map(|z| z * z).sum::<f64>()
    }

    /// Draws a block's local slots given the sites, and returns [their part](Self::of_residual) of Q.
    fn redraw_residual(&mut self, block: &Section, values: &mut [f64], rng: &mut Stream) -> f64 {
        self.regress(block, values);
        let (residual, mut part) = (&mut self.local[..block.local.len()], 0.0);
        for (z, &slot) in residual.iter_mut().zip(&block.local) {
            let noise = random::normal(rng);
            (*z, part) = (self.residual_means[slot] + noise, part - 0.5 * noise * noise);
        }
        block.factor.solve_upper_in_place(residual);
        for (k, &slot) in block.local.iter().enumerate() {
            values[slot] = self.centre[slot] + self.regression[k] + residual[k];
        }
        part
    }
}

/// The row and the d of each shared slot of a block, where that is not zero.
#[derive(Clone, Debug, Default)]
struct Departures(Vec<(usize, f64)>);

impl Departures {
    /// Which are zero is unpredictable, so they are gathered without a branch.
    fn list(&mut self, block: &Section, values: &[f64], centre: &[f64]) {
        self.0.resize(block.shared.len(), (0, 0.0));
        let mut count = 0;
        for (k, &slot) in block.shared.iter().enumerate() {
            self.0[count] = (k, values[slot] - centre[slot]);
            count += usize::from(values[slot] != centre[slot]);
        }
        self.0.truncate(count);
    }
}
