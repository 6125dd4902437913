//! The choice of instruction set.

use fearless_simd::Level;

/// Runs `body` compiled for the best instruction set of this CPU, so that plain loops get the wide
/// vectors and bit counts that the x86-64 baseline lacks. The closure, and whatever it calls, must
/// be `#[inline(always)]` to inherit that instruction set.
#[inline(always)]
pub fn with_best_instructions<T>(body: impl FnOnce() -> T) -> T {
    vectorised!(_ => body())
}

/// The name of the instruction set that the kernels use on this CPU.
pub fn instruction_set() -> &'static str {
    match current() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => "AVX-512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => "AVX2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse4_2(_) | Level::Sse2(_) => "SSE",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "scalar",
    }
}

#[cfg(not(test))]
#[inline]
pub(super) fn current() -> Level {
    #[cfg(feature = "scalar")]
    return Level::fallback();
    #[cfg(not(feature = "scalar"))]
    Level::new()
}

#[cfg(test)]
thread_local! {
    static FORCED: std::cell::Cell<Level> = std::cell::Cell::new(Level::new());
}

#[cfg(test)]
pub(super) fn current() -> Level {
    FORCED.get()
}

/// Runs `check` once on each instruction set that this CPU has. The feature `scalar` adds a run
/// without vector instructions.
#[cfg(test)]
pub(crate) fn at_every_level(mut check: impl FnMut()) {
    let best = Level::new();
    let levels = [
        #[cfg(feature = "scalar")]
        Some(Level::fallback()),
        #[cfg(target_arch = "x86_64")]
        best.as_sse2().map(Level::Sse2),
        #[cfg(target_arch = "x86_64")]
        best.as_avx2().map(Level::Avx2),
        Some(best),
    ];
    for level in levels.into_iter().flatten() {
        FORCED.set(level);
        check();
    }
}
