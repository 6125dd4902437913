//! The negative Hessian of a log density, in the block form that conditionals give it.

use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, dot};

/// One block of a [`Curvature`]: the matrix [[A, C], [Cᵀ, D]] over its *local* slots, which are
/// always active and in no other block, and its *shared* ones. The local slots are regressed on the
/// shared ones.
#[derive(Clone, Debug)]
pub struct Section {
    /// The local slots, which are those of A.
    pub local: Vec<usize>,
    /// The shared slots, which are those of D.
    pub shared: Vec<usize>,
    /// The factor of A.
    pub factor: Cholesky,
    /// −(A⁻¹C)ᵀ: row k is how the local slots follow a unit step in shared slot k.
    pub slopes: Matrix,
    /// The Schur complement D − CᵀA⁻¹C: the curvature of the shared slots when the local ones
    /// follow.
    pub remainder: Matrix,
    /// The diagonal of CᵀA⁻¹C: the further curvature of a shared slot when the local ones stay.
    pub absorbed: Vec<f64>,
}

impl Section {
    /// Splits a symmetric `hessian` whose rows are the `local` slots and then the `shared` ones.
    pub fn new(local: Vec<usize>, shared: Vec<usize>, mut hessian: Matrix) -> Result<Self> {
        let size = local.len();
        // A relative ridge keeps the block positive definite when rounding says otherwise.
        (0..hessian.rows()).for_each(|k| hessian[(k, k)] *= 1.0 + 1e-10);
        let factor = Cholesky::of(&hessian, size)
            .map_err(|_| Error::Numerical("the curvature of the posterior is not finite".into()))?;
        let mut slopes = Matrix::from_fn(shared.len(), size, |k, m| -hessian[(size + k, m)]);
        (0..shared.len()).for_each(|k| factor.solve_in_place(slopes.row_mut(k)));
        let remainder = Matrix::from_fn(shared.len(), shared.len(), |k, l| {
            hessian[(size + k, size + l)] + dot(&hessian.row(size + k)[..size], slopes.row(l))
        });
        let absorbed =
            (0..shared.len()).map(|k| hessian[(size + k, size + k)] - remainder[(k, k)]).collect();
        Ok(Self { local, shared, factor, slopes, remainder, absorbed })
    }
}

/// The negative Hessian H over all slots: a sum of blocks and a diagonal.
///
/// The precision of the parameters that are active in a graph is their sub-block of H, so one
/// curvature serves every graph.
#[derive(Clone, Debug, Default)]
pub struct Curvature {
    blocks: Vec<Section>,
    /// By slot, the diagonal of H and the blocks' part of that.
    precisions: Vec<f64>,
    from_blocks: Vec<f64>,
    gradient_cost: f64,
    for_moves: Option<Box<Self>>,
}

impl Curvature {
    /// `diagonal` has an entry for every slot, and adds to those that are local to no block.
    /// `gradient_cost` is roughly the multiply-adds of one gradient; a sampler weighs it against
    /// the cost of factorising H.
    pub fn new(blocks: Vec<Section>, diagonal: Vec<f64>, gradient_cost: f64) -> Self {
        let mut from_blocks = vec![0.0; diagonal.len()];
        for block in &blocks {
            for (k, &slot) in block.shared.iter().enumerate() {
                from_blocks[slot] += block.remainder[(k, k)].max(0.0);
            }
        }
        let precisions = diagonal.iter().zip(&from_blocks).map(|(a, b)| a + b).collect();
        Self { blocks, precisions, from_blocks, gradient_cost, for_moves: None }
    }

    /// Adds `another` division into local and shared slots, for moves of a single slot.
    pub(crate) fn with_moves(self, another: Option<Self>) -> Self {
        Self { for_moves: another.map(Box::new), ..self }
    }

    /// The curvature that guides moves of a single slot.
    #[inline]
    pub(crate) fn for_moves(&self) -> &Self {
        self.for_moves.as_deref().unwrap_or(self)
    }

    /// The curvature of a model that has none.
    pub fn none() -> &'static Self {
        static NONE: Curvature = Curvature {
            blocks: Vec::new(),
            precisions: Vec::new(),
            from_blocks: Vec::new(),
            gradient_cost: 0.0,
            for_moves: None,
        };
        &NONE
    }

    /// Whether this is [`none`](Self::none).
    pub fn is_empty(&self) -> bool {
        self.precisions.is_empty()
    }

    /// The blocks, in the order given.
    #[inline]
    pub fn blocks(&self) -> &[Section] {
        &self.blocks
    }

    /// The curvature along a slot that is local to no block, when the local slots follow it.
    #[inline]
    pub fn precision(&self, slot: usize) -> f64 {
        self.precisions[slot]
    }

    /// The part of a [`precision`](Self::precision) that is not from the diagonal, which holds the slabs.
    #[inline]
    pub(crate) fn without_slab(&self, slot: usize) -> f64 {
        self.from_blocks[slot]
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        self.gradient_cost
    }
}
