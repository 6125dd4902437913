//! A network whose edges are moderated, as a table of terms.

use super::*;
use crate::data::Scale;
use crate::math::log_add_exp;
use crate::model::omrf::tests::{scales, table};
use crate::pairs::{pair_index, pairs};
use crate::prior::{Density, ReferenceScale};
use crate::testing::*;

const ONE_STRATUM: &[&[f64]] = &[&[1.0]];
const THREE_STRATA: &[&[f64]] = &[&[1.0, -0.7, 0.4], &[1.0, 0.7, 0.4], &[1.0, 0.0, -0.8]];

/// Predictors 0 to 2 are the nodes x, 3 is the moderator m, and 4 + j is the product 2 m x_j.
/// Main effects, edges and their moderation each have a family.
fn moderated(scales: &[Scale], factors: &[&[f64]]) -> ConditionalModel {
    let whole = table(&scales[..3], 120, 0.0);
    let rows_of = |stratum: usize| {
        let rows = whole.select(|row| row % factors.len() == stratum).unwrap();
        let m = normals(7 + stratum as u64, rows.rows());
        let times = |x: &[f64]| x.iter().zip(&m).map(|(x, m)| 2.0 * m * x).collect();
        let products = rows.columns().iter().map(|column| times(&column.values));
        rows.clone().with_more_terms([m.clone()].into_iter().chain(products))
    };
    let (mut terms, prior, all) = (Vec::new(), Density::normal(1.0), factors[0].len());
    let mut add = |entries, columns, family| {
        terms.push(Term { family, ..Term::new(entries, columns, prior) })
    };
    // With several strata, what is common to them is always in the model.
    let common = usize::from(all > 1);
    for (node, (a, b)) in pairs(3).enumerate() {
        for (entries, family) in [(Entries::Node(node), 0), (Entries::edge(a, b), 1)] {
            (0..common).for_each(|_| add(entries, 0..1, None));
            add(entries, common..all, Some(family));
        }
        add(Entries::Single { node, predictor: 3 }, 0..1, None);
        add(Entries::Pair { nodes: [a, b], predictors: [4 + b, 4 + a] }, 0..1, Some(2));
    }
    let terms =
        TermTable::new(&rows_of(0), terms, factors.iter().map(|row| row.to_vec()).collect());
    let scales = ReferenceScale::given_or_alone(None, &whole).unwrap();
    let stratum = |k| Stratum::new(rows_of(k), &terms, (&scales, 0.0), 0.5, &Progress::default());
    let strata = (0..factors.len()).map(stratum).collect::<Result<_>>().unwrap();
    let schema = Schema::numbered(&terms.layout);
    ConditionalModel::new(terms, strata, schema)
}

#[test]
fn moderated_edges_have_the_likelihood_of_their_definition() {
    let mut model = moderated(&[Scale::ordinal(2); 3], ONE_STRATUM);
    let point = scatter(&mut model, &[true; 9], 0.3);
    let [beta, mu, omega, delta] = [0, 3, 6, 9].map(|first| &point[first..first + 3]);
    let table = model.strata[0].table.clone();
    let conditional = |row: usize, i: usize| {
        let (x, m) = (|j: usize| table.columns()[j].values[row], table.terms()[0][row]);
        let weight = |j: usize| omega[pair_index(3, i, j)] + delta[pair_index(3, i, j)] * m;
        let rest: f64 = (0..3).filter(|&j| j != i).map(|j| 2.0 * weight(j) * x(j)).sum();
        let log_odds = mu[i] + beta[i] * m + rest;
        x(i) * log_odds - log_add_exp(0.0, log_odds)
    };
    let plain: f64 = (0..360).map(|cell| conditional(cell / 3, cell % 3)).sum();
    assert_close(model.strata[0].log_likelihood(), 0.5 * plain, 1e-9);
}

#[test]
fn moderated_edges_pass_the_checks_of_every_model() {
    assert_sound(moderated(&scales(), ONE_STRATUM), 0.2);
    assert_sound(moderated(&scales(), THREE_STRATA), 0.2);
}

/// The negative derivative of the gradient at `point`, along the line on which `shift` moves it.
fn forces(
    model: &mut ConditionalModel,
    point: &[f64],
    shift: impl Fn(f64, &mut [f64]),
) -> Vec<f64> {
    let [below, above] = [-1e-5, 1e-5].map(|step| {
        let mut moved = point.to_vec();
        shift(step, &mut moved);
        model.move_to(&moved);
        density(model).1
    });
    below.iter().zip(above).map(|(below, above)| (below - above) / 2e-5).collect()
}

#[test]
fn directions_have_their_curvature_and_their_followers_feel_no_force() {
    let mut model = moderated(&scales(), THREE_STRATA);
    let point = scatter(&mut model, &[true; 9], 0.1);
    model.expand(&Progress::default()).unwrap();
    let (terms, guides) = (model.terms.clone(), model.guides.clone());
    for (effect, guide) in terms.effects.iter().zip(&guides.followed) {
        for direction in &guide[0] {
            let force = forces(&mut model, &point, |step, moved| direction.advance(step, moved));
            assert_close(force[direction.slot], direction.precision, 1e-5);
            let slots = terms.moved_with(effect).flat_map(|moved| &moved.slots);
            slots
                .take_while(|&&k| k != direction.slot)
                .for_each(|&k| assert_close(force[k], 0.0, 1e-4));
        }
    }
}

#[test]
fn both_forms_of_the_curvature_equal_differences_of_the_gradient() {
    let mut model = moderated(&scales(), THREE_STRATA);
    let point = scatter(&mut model, &[true; 9], 0.1);
    let progress = Progress::default();
    let in_one_block = NegativeHessian::new(&mut model, &progress).unwrap().in_one_block(0.0);
    let by_node = NegativeHessian::new(&mut model, &progress).unwrap().by_node(0.0);
    for curvature in [in_one_block.unwrap(), by_node.unwrap()] {
        let local: Vec<usize> = curvature.blocks().iter().flat_map(|b| b.local.clone()).collect();
        assert!(!local.is_empty());
        for slot in (0..point.len()).filter(|slot| !local.contains(slot)) {
            let force = forces(&mut model, &point, |step, moved| {
                moved[slot] += step;
                for block in curvature.blocks() {
                    let Some(k) = block.shared.iter().position(|&k| k == slot) else { continue };
                    let slopes = block.local.iter().zip(block.slopes.row(k));
                    slopes.for_each(|(&m, slope)| moved[m] += step * slope);
                }
            });
            assert_close(force[slot], curvature.precision(slot), 1e-5);
            local.iter().for_each(|&k| assert_close(force[k], 0.0, 1e-4));
        }
    }
}
