//! The estimate of log J that an edge move asks for.

use std::sync::Arc;

use super::block::{Component, NeighbourCounts, for_each_component};
use super::cache::{Cache, Counters, Value};
use super::calibrated::Key;
use super::channels::Channels;
use super::constants::{Constants, Estimator, Recipe};
use super::listener::Listener;
use super::saddle::{CouplingMoments, Transforms};
use super::surface::{self, Outline, Surfaces};
use crate::error::Result;
use crate::graph::Adjacency;
use crate::model::Normaliser;
use crate::progress::Progress;

/// One chain's handle on a set of constants. Clones share the constants and their cache.
#[derive(Clone, Debug)]
pub struct Engine {
    constants: Arc<Constants>,
    cache: Cache,
    bounds: Option<[f64; 2]>,
    /// Present while the gauge watches a sweep.
    pub(super) listener: Option<Box<Listener>>,
}

impl Engine {
    /// An engine with an empty cache. Fails if stored constants are damaged.
    pub fn new(constants: Constants) -> Result<Self> {
        constants.validate()?;
        let bounds = match &constants.estimator {
            Estimator::Calibrated(regression) => Some(regression.bounds()),
            Estimator::Surface(..) | Estimator::Additive(_) => None,
        };
        Ok(Self { constants: Arc::new(constants), cache: Cache::default(), bounds, listener: None })
    }

    /// The constants.
    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// How this handle has been used.
    pub fn counters(&self) -> Counters {
        self.cache.counters
    }

    /// The first of the `known` engines that was built from `recipe`, with its warm cache, or else
    /// a new one. Either way its counters are zero.
    pub fn reuse_or_build(recipe: Recipe, known: &[Self], progress: &Progress) -> Result<Self> {
        match known.iter().find(|engine| engine.constants.recipe == recipe) {
            Some(engine) => Ok(Self { cache: engine.cache.share(), ..engine.clone() }),
            None => Self::new(Constants::build(recipe, progress)?),
        }
    }

    /// The estimate of log J for two different nodes of `graph`. It is the same in either order,
    /// and whether or not they are joined.
    #[inline]
    pub fn log_ratio(&mut self, graph: &Adjacency, i: usize, j: usize) -> f64 {
        let (Constants { recipe, transforms, estimator }, cache) =
            (&*self.constants, &mut self.cache);
        let Value { number, clamped } = match estimator {
            Estimator::Calibrated(regression) => {
                let key = Key::of(&recipe.cell, graph, i, j);
                cache.get(key.0, |key| regression.log_ratio(&recipe.cell, Key(key)))
            }
            Estimator::Surface(channels, surfaces) => {
                let moments =
                    surface_moments(channels, surfaces, cache, graph, (i.min(j), i.max(j)));
                saddle(transforms, cache, moments)
            }
            Estimator::Additive(channels) => {
                saddle(transforms, cache, channels.moments(&NeighbourCounts::of(graph, i, j)))
            }
        };
        cache.counters.evaluations += 1;
        cache.counters.clamps += u64::from(clamped);
        if let Some(listener) = &mut self.listener {
            listener.record(graph, i, j, number);
        }
        number
    }
}

impl Normaliser for Engine {
    #[inline]
    fn log_ratio(&mut self, graph: &Adjacency, i: usize, j: usize) -> f64 {
        Engine::log_ratio(self, graph, i, j)
    }

    #[inline]
    fn bounds(&self) -> Option<[f64; 2]> {
        self.bounds
    }
}

/// The saddle map through the cache. The key is the two moments in single precision. S₁ is not
/// negative, so the key's first bit is 0.
fn saddle(
    transforms: &Transforms,
    cache: &mut Cache,
    (moments, clamped): (CouplingMoments, bool),
) -> Value {
    let bits = |moment: f64| u64::from((moment.max(0.0) as f32).to_bits());
    let moment = |bits: u64| f64::from(f32::from_bits(bits as u32));
    let value = cache.get(bits(moments.0) << 32 | bits(moments.1), |key| Value {
        number: transforms.saddle(CouplingMoments(moment(key >> 32), moment(key))),
        clamped: false,
    });
    Value { clamped, ..value }
}

/// The moments of a block as the sum over its components, and whether any was clamped.
fn surface_moments(
    channels: &Channels,
    surfaces: &Surfaces,
    cache: &mut Cache,
    graph: &Adjacency,
    (i, j): (usize, usize),
) -> (CouplingMoments, bool) {
    let (mut sum, mut clamped) = (CouplingMoments::default(), false);
    for_each_component(graph, i, j, |component| {
        let outline = Outline::from(component);
        let mut from_surface = |order: usize| {
            // The first bit keeps these keys apart from those of the saddle map.
            let family = 4 | u64::from(outline.is_cluster) << 1 | order as u64;
            let key =
                family << 61 | u64::from(outline.size) << 32 | u64::from(outline.density.to_bits());
            let value = cache.get(key, |_| surfaces.moment(outline, order));
            clamped |= value.clamped;
            value.number
        };
        sum = sum
            + match component {
                _ if outline.size as usize >= surface::SMALLEST => {
                    CouplingMoments(from_surface(0), from_surface(1))
                }
                Component::Cluster { nodes, edges } => {
                    channels.node * nodes.into() + channels.edge * edges.into()
                }
                Component::Bridges { .. } => channels.bridge,
            };
    });
    (sum, clamped)
}
