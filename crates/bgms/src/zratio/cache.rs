//! The cache of computed values: a map that all chains share, and a small table for each chain.
//!
//! A value is a pure function of its key, so what is cached never changes a draw.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use serde::{Deserialize, Serialize};

/// A computed number, and whether it was clamped to the estimator's range.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    pub number: f64,
    pub clamped: bool,
}

/// How one chain used the engine. Hits and misses depend on what other chains and earlier fits
/// left in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// How many log ratios of normalising constants were asked for.
    pub evaluations: u64,
    /// The look-ups that the cache answered.
    pub hits: u64,
    /// The look-ups that needed a computation.
    pub misses: u64,
    /// The evaluations that lay outside the estimator's range, and were clamped to it.
    pub clamps: u64,
}

impl std::ops::Add for Counters {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            evaluations: self.evaluations.saturating_add(other.evaluations),
            hits: self.hits.saturating_add(other.hits),
            misses: self.misses.saturating_add(other.misses),
            clamps: self.clamps.saturating_add(other.clamps),
        }
    }
}

#[derive(Debug, Default)]
struct Shared {
    values: DashMap<u64, Value>,
    /// Counted here because asking the map for its length would lock every shard.
    insertions: AtomicUsize,
}

/// One chain's view of the cache. A clone shares the map.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    shared: Arc<Shared>,
    /// A direct-mapped table in front of the map: the last key that hashed to each slot, with its
    /// value. It takes no lock. Its length is a power of two.
    front: Vec<Option<(u64, Value)>>,
    /// The look-ups that have passed that table since it last grew.
    passed: usize,
    pub counters: Counters,
}

impl Cache {
    /// The map starts afresh when it holds this many values, which take about 6 MB.
    const CAPACITY: usize = 200_000;
    /// The first and the greatest length of the table in front. Dense graphs ask for the most keys.
    const FRONT: [usize; 2] = [1 << 12, 1 << 18];

    /// A new view of the same map.
    pub fn share(&self) -> Self {
        Self { shared: self.shared.clone(), ..Self::default() }
    }

    /// The value of `key`, which `compute` must find from the key alone.
    #[inline]
    pub fn get(&mut self, key: u64, compute: impl FnOnce(u64) -> Value) -> Value {
        match self.front.get(self.slot(key)) {
            Some(&Some((held, value))) if held == key => {
                self.counters.hits += 1;
                value
            }
            _ => self.get_shared(key, compute),
        }
    }

    #[inline]
    fn slot(&self, key: u64) -> usize {
        let mixed = (key ^ key >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed >> 40) as usize & self.front.len().wrapping_sub(1)
    }

    #[cold]
    fn get_shared(&mut self, key: u64, compute: impl FnOnce(u64) -> Value) -> Value {
        let Shared { values, insertions } = &*self.shared;
        let known = values.get(&key).map(|guard| *guard);
        *(if known.is_some() { &mut self.counters.hits } else { &mut self.counters.misses }) += 1;
        let value = known.unwrap_or_else(|| {
            let value = compute(key);
            if insertions.fetch_add(1, Relaxed) % Self::CAPACITY == 0 {
                values.clear();
            }
            values.insert(key, value);
            value
        });
        self.passed += 1;
        let ([first, greatest], length) = (Self::FRONT, self.front.len());
        if self.passed > length && length < greatest {
            (self.front, self.passed) = (vec![None; first.max(4 * length)], 0);
        }
        let slot = self.slot(key);
        self.front[slot] = Some((key, value));
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_share_their_values_and_the_map_stays_bounded() {
        let value = |key| Value { number: key as f64, clamped: false };
        let mut first = Cache::default();
        let mut second = first.clone();
        first.get(7, value);
        assert_eq!(second.get(7, |_| unreachable!()), value(7));
        assert_eq!((first.counters.misses, second.counters.hits), (1, 1));
        for key in 0..2 * Cache::CAPACITY as u64 + 50 {
            assert_eq!(first.get(key, value), value(key));
        }
        assert!(second.shared.values.len() <= Cache::CAPACITY);
    }
}
