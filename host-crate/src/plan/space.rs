//! A job's index space: its axes, and how each array is laid along them.

use std::ops::Range;

use smallvec::SmallVec;

use crate::DType;
use crate::array::Strides;

/// An array as a job loads or stores it.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// The argument that has the address of the element whose coordinates are all 0.
    pub argument: usize,
    pub dtype: DType,
    /// For each axis of the job. A broadcast axis has 0.
    pub strides: Strides,
    pub is_store: bool,
    /// Whether rows follow each other as their elements do, so that an element's address needs
    /// only its row-major index.
    pub is_flat: bool,
}

impl Access {
    /// From an element to the next in its row.
    pub fn step(&self) -> isize {
        self.strides[self.strides.len() - 1]
    }

    pub fn is_contiguous(&self) -> bool {
        self.is_flat && self.step() == 1
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    /// The positions for which the plan's interior part is right.
    pub interior: Range<usize>,
    /// Whether a step names this axis, which then cannot merge with another.
    pub(super) is_named: bool,
}

pub(crate) type Axes = SmallVec<[Axis; 4]>;

impl Axis {
    pub(super) fn new(len: usize) -> Self {
        Self { len, interior: 0..len, is_named: false }
    }
}

/// Drops the axes of length 1, and merges those that every access walks as one. At least one is
/// left. Gives the old number of each axis that is.
///
/// With `may_reorder`, the last axis becomes the one along which the output is closest, and the
/// one before it that along which an input is, if that is another.
pub(super) fn simplify(
    axes: &mut Axes,
    accesses: &mut [Access],
    may_reorder: bool,
) -> SmallVec<[usize; 4]> {
    let len: usize = axes.iter().map(|axis| axis.len).product();
    if len <= 1 || axes.len() == 1 {
        // One element has any stride. With 1, it shares the kernel of longer arrays.
        if len <= 1 {
            *axes = Axes::from_elem(Axis::new(len), 1);
            accesses.iter_mut().for_each(|access| access.strides = Strides::from_elem(1, 1));
        }
        return SmallVec::from_elem(0, 1);
    }
    let mut order: SmallVec<[usize; 4]> =
        (0..axes.len()).filter(|&axis| axes[axis].len > 1).collect();
    if let Some(output) = accesses.iter().find(|access| access.is_store && may_reorder) {
        order.sort_by_key(|&axis| std::cmp::Reverse(output.strides[axis].unsigned_abs()));
    }

    // An axis that merges into the one after it leaves that its length.
    for nth in (1..order.len()).rev() {
        let (outer, inner) = (order[nth - 1], order[nth]);
        let continues = |access: &Access| continues(&access.strides, outer, inner, axes[inner].len);
        if !axes[outer].is_named && !axes[inner].is_named && accesses.iter().all(continues) {
            axes[inner] = Axis::new(axes[inner].len * axes[outer].len);
            order.remove(nth - 1);
        }
    }

    if may_reorder && let [ref mut outer @ .., last] = order[..] {
        let mut crosswise =
            accesses.iter().filter(|access| access.strides[last].unsigned_abs() > 1);
        let is_unit = |access: &Access, axis: usize| access.strides[axis].unsigned_abs() == 1;
        if let Some(nth) =
            crosswise.find_map(|access| outer.iter().position(|&axis| is_unit(access, axis)))
        {
            outer[nth..].rotate_left(1);
        }
    }

    *axes = order.iter().map(|&axis| axes[axis].clone()).collect();
    for access in accesses {
        access.strides = order.iter().map(|&axis| access.strides[axis]).collect();
        access.is_flat =
            (1..axes.len()).all(|axis| continues(&access.strides, axis - 1, axis, axes[axis].len));
    }
    order
}

/// Whether a step along `outer` goes on where the `len` steps along `inner` end.
fn continues(strides: &[isize], outer: usize, inner: usize, len: usize) -> bool {
    strides[inner].checked_mul(len as isize) == Some(strides[outer])
}
