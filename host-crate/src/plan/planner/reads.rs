//! An array in a frame, as a load or a gather, and what that means for outputs that it overlaps.

use std::ops::Range;

use smallvec::SmallVec;

use super::frames::FrameId;
use super::{Identity, Planner};
use crate::array::{Strided, Strides};
use crate::error::fail;
use crate::graph::Edge;
use crate::graph::operations::table;
use crate::plan::position::{Origin, Position};
use crate::plan::steps::{Shift, StepId};
use crate::value::Raw;
use crate::{DType, Result};

/// How a job reads the memory that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overlap {
    None,
    /// Only where the same element writes it.
    InPlace,
    /// Where another element may write it. Running the job would be a race.
    Crossing,
}

/// A position inside each axis of an array that it steps along, with that axis's stride.
type Terms = SmallVec<[(Position, i64); 3]>;

impl Planner<'_> {
    pub(super) fn read(&mut self, array: &Strided, frame: FrameId) -> StepId {
        let is_written = self.is_written(|| array.bytes());
        let (address, strides, shift) = if self.is_whole(array, frame) {
            (array.address, Strides::from_slice(&array.strides), Shift::new())
        } else {
            let terms = self.terms(array, frame);
            let Some(affine) = self.affine(array, &terms) else {
                self.overlap = if is_written { Overlap::Crossing } else { self.overlap };
                return self.gather(array, &terms);
            };
            affine
        };
        if is_written {
            let mut stores = self.arguments.accesses.iter().filter(|access| access.is_store);
            let size = array.dtype.size();
            let is_own = shift.is_empty()
                && stores.any(|store| self.arguments.is_at(store, address, size, &strides));
            self.overlap =
                self.overlap.max(if is_own { Overlap::InPlace } else { Overlap::Crossing });
        }
        shift.iter().for_each(|&(axis, _)| self.axes[axis as usize].is_named = true);
        let access = self.arguments.access(address, array.dtype, strides, false);
        self.intern(array.dtype, Identity::Load(access, shift))
    }

    /// The access that writes an output, which has the job's shape.
    pub fn write(&mut self, output: &Strided, frame: FrameId) -> usize {
        if self.is_whole(output, frame) {
            let strides = Strides::from_slice(&output.strides);
            return self.arguments.access(output.address, output.dtype, strides, true);
        }
        let terms = self.terms(output, frame);
        let (address, strides, _) =
            self.affine(output, &terms).expect("its frame computes nothing");
        self.arguments.access(address, output.dtype, strides, true)
    }

    pub(super) fn table(&mut self, bytes: &Range<u64>) -> Result<StepId> {
        if self.is_written(|| bytes.clone()) {
            fail!(Argument, "an array cannot be a lookup table of the kernel that writes it");
        }
        Ok(self.intern(DType::U64, Identity::Address(bytes.start)))
    }

    /// Whether each of the job's elements is the array's own, which spares a small call the rest.
    fn is_whole(&self, array: &Strided, frame: FrameId) -> bool {
        let own = self.axes.iter().map(|axis| (axis.len > 1).then_some(axis.len));
        frame == 0 && own.eq(array.shape.iter().copied().map(Some))
    }

    fn is_written(&self, bytes: impl FnOnce() -> Range<u64>) -> bool {
        !self.written.is_empty() && {
            let bytes = bytes();
            self.written.iter().any(|output| bytes.start < output.end && output.start < bytes.end)
        }
    }

    /// A neighbour outside its array is nodata, so any element will do for it.
    fn terms(&mut self, array: &Strided, frame: FrameId) -> Terms {
        let mut terms = Terms::new();
        for (axis, (&len, &stride)) in array.shape.iter().zip(&array.strides).rev().enumerate() {
            if len > 1 && stride != 0 {
                let position = self.frames.get(frame)[axis];
                terms.push((self.at_edge(position, len, Edge::Nearest, false), stride as i64));
            }
        }
        terms
    }

    /// An address, a stride for each axis of the job, and a shift, unless a position is computed.
    fn affine(&self, array: &Strided, terms: &Terms) -> Option<(u64, Strides, Shift)> {
        let (mut strides, mut shift) = (Strides::from_elem(0, self.axes.len()), Shift::new());
        let mut first = 0i64;
        for &(position, stride) in terms {
            first = first.wrapping_add(position.offset.wrapping_mul(stride));
            match position.origin {
                Origin::Zero => {}
                Origin::Axis(axis) => {
                    strides[axis] = position.step.wrapping_mul(stride) as isize;
                    shift.extend(
                        (position.shift != 0).then_some((axis as u32, position.shift as i32)),
                    );
                }
                Origin::Computed { .. } => return None,
            }
        }
        let bytes = first.wrapping_mul(array.dtype.size() as i64);
        Some((array.address.wrapping_add_signed(bytes), strides, shift))
    }

    fn gather(&mut self, array: &Strided, terms: &Terms) -> StepId {
        let mut index = None;
        for &(position, stride) in terms {
            let position = self.position(position);
            index = Some(match index {
                None if stride == 1 => position,
                _ => {
                    let base = index.unwrap_or_else(|| self.constant(Raw::of(0u64)));
                    self.advance(base, position, stride)
                }
            });
        }
        let address = self.intern(DType::U64, Identity::Address(array.address));
        self.run(table::gather.of(array.dtype), &[address, index.expect("a position is computed")])
    }
}
