//! Where on an axis a node is read, in terms of the job's own coordinates.

use std::ops::Range;

use super::steps::StepId;

/// A neighbour that is no further than this is part of the kernel, so that a thread's lanes can
/// share its loads. A further one moves the array's address, which is an argument.
const MOST_SHIFT: i64 = 16;

/// `offset + step * (origin + shift)`. All of its arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub origin: Origin,
    pub offset: i64,
    pub step: i64,
    pub shift: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Zero,
    /// The element's coordinate on an axis of the job.
    Axis(usize),
    /// The value of a step. Unless it `may_stray`, the position is inside its axis.
    Computed {
        step: StepId,
        may_stray: bool,
    },
}

impl Position {
    pub fn of(origin: Origin) -> Self {
        Self { origin, offset: 0, step: 1, shift: 0 }
    }

    pub fn fixed(position: i64) -> Self {
        Self { offset: position, ..Self::of(Origin::Zero) }
    }

    /// The position where the origin is 0.
    pub fn start(self) -> i64 {
        self.offset.wrapping_add(self.step.wrapping_mul(self.shift))
    }

    /// `start + step * self`.
    pub fn stepped(self, start: i64, step: i64) -> Self {
        let offset = start.wrapping_add(step.wrapping_mul(self.offset));
        match self.origin {
            Origin::Zero => Self::fixed(offset),
            _ => Self { offset, step: step.wrapping_mul(self.step), ..self },
        }
    }

    /// `self + distance`, which may be outside the axis.
    pub fn shifted(self, distance: i64) -> Self {
        let shift = self.shift.saturating_add(distance.wrapping_mul(self.step));
        let offset = self.offset.wrapping_add(distance);
        match self.origin {
            Origin::Axis(_)
                if self.step.unsigned_abs() == 1 && (-MOST_SHIFT..=MOST_SHIFT).contains(&shift) =>
            {
                Self { shift, ..self }
            }
            Origin::Computed { step, .. } => {
                Self { origin: Origin::Computed { step, may_stray: true }, offset, ..self }
            }
            _ => Self { offset, ..self },
        }
    }

    /// The values of the origin, among `0..count`, for which the position is inside `0..len`.
    pub fn inside(self, len: usize, count: usize) -> Range<usize> {
        let (start, step, last) =
            (i128::from(self.start()), i128::from(self.step), len as i128 - 1);
        let (low, high) = if step < 0 { (start - last, start) } else { (-start, last - start) };
        let step = step.abs().max(1);
        let clamped = |origin: i128| origin.clamp(0, count as i128) as usize;
        clamped(-(-low).div_euclid(step))..clamped(high.div_euclid(step) + 1)
    }
}

#[test]
fn the_inside_of_an_axis_is_what_trying_each_coordinate_finds() {
    for (offset, step, len) in (-12..12).flat_map(|offset| {
        [-3, -1, 1, 2].into_iter().flat_map(move |step| [1, 4, 9].map(|len| (offset, step, len)))
    }) {
        let position = Position::of(Origin::Axis(0)).shifted(2).stepped(offset, step);
        let is_inside = |&at: &usize| (0..len).contains(&(offset + step * (at as i64 + 2)));
        let expected = Vec::from_iter((0..7).filter(is_inside));
        assert_eq!(
            Vec::from_iter(position.inside(len as usize, 7)),
            expected,
            "{position:?}, {len}"
        );
    }
}
