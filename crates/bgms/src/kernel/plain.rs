//! Plain loops on the instructions that the x86-64 baseline lacks: wide vectors, and counts of
//! bits.

/// Runs `body` compiled for the best instruction set of this CPU. The closure, and whatever it
/// calls, must be `#[inline(always)]` to inherit that instruction set.
#[inline(always)]
pub fn with_best_instructions<T>(body: impl FnOnce() -> T) -> T {
    vectorised!(_ => body())
}
