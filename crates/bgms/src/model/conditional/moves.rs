//! Moves of one term. They touch the conditionals of its ends, in every group.

use super::design::Term;
use super::guide::{Guides, Line};
use super::priors::LogPrior;
use super::{Compare, Contrasts};
use crate::error::Result;
use crate::model::discrete::Detail;
use crate::model::{EdgeMoves, Model, NewtonProposal, Walk};
use crate::random::Stream;

/// A proposal. Only the slots and terms that it moves are up to date.
#[derive(Clone, Debug)]
pub(super) struct Trial {
    values: Vec<f64>,
    log_prior: LogPrior,
    gradient: Vec<f64>,
    /// How far it lies along the line of each contrast, from where they are all zero.
    distances: Vec<f64>,
}

impl Trial {
    pub fn zeros(design: &Contrasts) -> Self {
        let by_slot = vec![0.0; design.layout.slots()];
        Self {
            values: by_slot.clone(),
            log_prior: LogPrior::zeros(design),
            gradient: by_slot.clone(),
            distances: by_slot,
        }
    }
}

impl Compare {
    /// Proposes to make the groups equal in a term, or to let them differ by one Newton step along
    /// the line of each contrast.
    pub(super) fn toggle(
        &mut self,
        term: usize,
        guides: &Guides,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let lines = guides.bare.get(term).map_or_else(
            || &self.lines(term, guides)[self.design.terms[term].baseline.len()..],
            Vec::as_slice,
        );
        let (differs, mut log_ratio) = (self.differs(term), 0.0);
        self.begin_trial(term);
        if differs {
            for line in lines.iter().rev() {
                self.trial.distances[line.slot] = self.trial.values[line.slot];
                line.advance(-self.trial.distances[line.slot], &mut self.trial.values);
            }
            log_ratio -= self.try_term(term, false, Detail::Gradient);
        }
        self.differentiate(term, differs);
        for line in lines {
            let (slope, distance) =
                (line.slope(&self.trial.gradient), &mut self.trial.distances[line.slot]);
            let proposal = NewtonProposal { slope, precision: line.precision };
            if !differs {
                *distance = proposal.draw(rng);
                line.advance(*distance, &mut self.trial.values);
            }
            log_ratio -= proposal.log_density(*distance);
        }
        if !differs {
            log_ratio += self.try_term(term, true, Detail::Value);
        }
        if moves.decide(term, differs, log_ratio, rng) {
            self.state.graph[term] = !differs;
            self.keep_trial(term, Detail::Gradient);
        }
    }

    /// Takes a random-walk step along the line of each active slot of a term. The derivatives
    /// are left stale.
    pub(super) fn step(&mut self, term: usize, guides: &Guides, walk: &mut dyn Walk) -> Result<()> {
        let (lines, differs) = (self.lines(term, guides), self.differs(term));
        let active = if differs { lines.len() } else { self.design.terms[term].baseline.len() };
        let Term { variable, partner, .. } = self.design.terms[term];
        if partner.is_none() && !self.design.places.is_discrete(variable) {
            return lines.iter().try_for_each(|line| self.step_log_sd(line, walk));
        }
        for line in &lines[..active] {
            self.begin_trial(term);
            line.advance(walk.step(line.slot)? / line.precision.sqrt(), &mut self.trial.values);
            if walk.accept(line.slot, self.try_term(term, differs, Detail::Value)) {
                self.keep_trial(term, Detail::Value);
            }
        }
        Ok(())
    }

    /// An s is in every conditional, so a step in it takes the whole density.
    fn step_log_sd(&mut self, line: &Line, walk: &mut dyn Walk) -> Result<()> {
        let (before, mut gradient) = (self.state.parameters.clone(), self.trial.gradient.clone());
        let mut density_at = |model: &mut Self, point: &[f64]| {
            model.move_to(point);
            model.log_density(&mut gradient)
        };
        let mut after = before.clone();
        line.advance(walk.step(line.slot)? / line.precision.sqrt(), &mut after);
        let from = density_at(self, &before);
        if !walk.accept(line.slot, density_at(self, &after) - from) {
            self.move_to(&before);
        }
        Ok(())
    }

    fn lines<'a>(&self, term: usize, guides: &'a Guides) -> &'a [Line] {
        let ends = self.design.moved_with(term).filter(|&moved| moved != term).enumerate();
        let equal_ends: usize =
            ends.map(|(end, main)| usize::from(!self.differs(main)) << end).sum();
        &guides.following[term][equal_ends]
    }

    fn begin_trial(&mut self, term: usize) {
        self.design.moved_with(term).for_each(|moved| {
            let slots = self.design.terms[moved].slots();
            slots.for_each(|slot| self.trial.values[slot] = self.state.parameters[slot]);
        });
    }

    /// The change in the log density at the trial, in which the term `differs` or not.
    fn try_term(&mut self, term: usize, differs: bool, detail: Detail) -> f64 {
        let (design, mut gain) = (&*self.design, 0.0);
        for moved in design.moved_with(term) {
            let differs = if moved == term { differs } else { self.differs(moved) };
            let Trial { values, log_prior, .. } = &mut self.trial;
            log_prior.terms[moved] =
                self.priors.log(&design.terms[moved], differs, values, &mut log_prior.slopes);
            gain += log_prior.terms[moved] - self.log_prior.terms[moved];
            for parameter in design.terms[moved].in_network.clone() {
                for (number, group) in self.groups.iter_mut().enumerate() {
                    group.trial[parameter] =
                        design.combine(design.coefficients(number), parameter, values);
                }
            }
        }
        let term = &design.terms[term];
        gain + self.groups.iter_mut().map(|group| group.try_term(term, detail)).sum::<f64>()
    }

    fn keep_trial(&mut self, term: usize, detail: Detail) {
        self.groups.iter_mut().for_each(|group| group.keep_term(&self.design.terms[term], detail));
        self.design.moved_with(term).for_each(|moved| {
            self.log_prior.terms[moved] = self.trial.log_prior.terms[moved];
            self.design.terms[moved].slots().for_each(|slot| {
                self.state.parameters[slot] = self.trial.values[slot];
                self.log_prior.slopes[slot] = self.trial.log_prior.slopes[slot];
            });
        });
    }

    /// Writes the derivatives of the log density by the slots that move: here, or at the trial.
    fn differentiate(&mut self, term: usize, at_trial: bool) {
        let (design, gradient) = (&*self.design, &mut self.trial.gradient);
        let log_prior = if at_trial { &self.trial.log_prior } else { &self.log_prior };
        self.groups.iter_mut().for_each(|group| group.differentiate(&design.terms[term], at_trial));
        design.moved_with(term).for_each(|moved| {
            design.terms[moved].slots().for_each(|slot| gradient[slot] = log_prior.slopes[slot]);
            for parameter in design.terms[moved].in_network.clone() {
                for (number, group) in self.groups.iter().enumerate() {
                    let derivative = group.gradient[parameter];
                    design.spread(design.coefficients(number), parameter, derivative, gradient);
                }
            }
        });
    }
}
