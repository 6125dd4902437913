//! The instructions that count and find bits, which the x86-64 baseline lacks.

/// Runs `body` compiled for the best instruction set of this CPU. The closure, and whatever it
/// calls on bits, must be `#[inline(always)]` to inherit that instruction set.
#[inline(always)]
pub fn with_bit_instructions<T>(body: impl FnOnce() -> T) -> T {
    vectorised!(_ => body())
}
