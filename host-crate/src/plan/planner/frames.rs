//! Frames, and the steps that work out positions and test for edges.

use rustc_hash::FxHashMap;
use selp_kernels::kernels::position::{nearest, reflected, wrapped};
use smallvec::SmallVec;

use super::{Identity, Planner};
use crate::DType;
use crate::graph::operations::table;
use crate::graph::{Edge, Pick};
use crate::plan::position::{Origin, Position};
use crate::plan::steps::StepId;
use crate::value::Raw;

/// A position for each axis, from the last.
type Frame = SmallVec<[Position; 3]>;
pub(in crate::plan) type FrameId = usize;

/// Each distinct frame once.
#[derive(Default)]
pub(super) struct Frames {
    all: SmallVec<[Frame; 1]>,
    /// All but the first, so that a formula without views allocates nothing.
    ids: FxHashMap<Frame, FrameId>,
}

impl Frames {
    pub fn get(&self, frame: FrameId) -> &[Position] {
        &self.all[frame]
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    fn add(&mut self, frame: Frame) -> FrameId {
        let id = match self.all.first() {
            Some(first) if *first != frame => {
                *self.ids.entry(frame.clone()).or_insert(self.all.len())
            }
            _ => 0,
        };
        if id == self.all.len() {
            self.all.push(frame);
        }
        id
    }
}

impl Planner<'_> {
    /// The frame of the job's own element, with one axis held at a position, if that is given.
    pub fn own_frame(&mut self, held: Option<(usize, usize)>) -> FrameId {
        let is_empty = self.axes.iter().any(|axis| axis.len == 0);
        let position = |axis: usize| match held {
            Some((held, position)) if held == axis => Position::fixed(position as i64),
            _ if is_empty || self.axes[axis].len == 1 => Position::fixed(0),
            _ => Position::of(Origin::Axis(axis)),
        };
        self.frames.add((0..self.axes.len()).rev().map(position).collect())
    }

    /// The frame in which a remapped node reads its operand.
    pub(super) fn remap(&mut self, outer: FrameId, picks: &[Pick], computed: &[StepId]) -> FrameId {
        let outer = Frame::from_slice(self.frames.get(outer));
        let position = |pick: &Pick| match *pick {
            Pick::Fixed(position) => Position::fixed(position as i64),
            Pick::Same { axis } => outer[axis],
            Pick::Stepped { axis, start, step } => outer[axis].stepped(start as i64, step as i64),
            Pick::Shifted { axis, offset, len, edge } => {
                // An edge that is given a stray position gives junk, which only an array must not see.
                let may_stray = !self.is_always_inside(outer[axis], len);
                self.at_edge(outer[axis].shifted(offset as i64), len, edge, may_stray)
            }
            Pick::Computed { nth } => {
                Position::of(Origin::Computed { step: computed[nth], may_stray: false })
            }
        };
        let frame = picks.iter().map(position).collect();
        self.frames.add(frame)
    }

    /// What `edge` makes of a position on an axis of `len`. Nodata leaves it outside.
    pub(super) fn at_edge(
        &mut self,
        position: Position,
        len: usize,
        edge: Edge,
        may_stray: bool,
    ) -> Position {
        let (row, on_host, may_stray): (_, fn(u64, u64) -> u64, _) = match edge {
            Edge::Nodata => return position,
            Edge::Nearest => (&table::nearest_position, nearest, false),
            Edge::Reflect => (&table::reflected_position, reflected, may_stray),
            Edge::Wrap => (&table::wrapped_position, wrapped, may_stray),
        };
        if self.is_inside(position, len) {
            return position;
        }
        if position.origin == Origin::Zero {
            return Position::fixed(on_host(position.start() as u64, len as u64) as i64);
        }
        let operands = [self.position(position), self.word(len as i64)];
        Position::of(Origin::Computed { step: self.on_words(row, &operands), may_stray })
    }

    /// The step that tests whether a position is inside an axis of `len`.
    pub(super) fn test_inside(&mut self, position: Position, len: usize) -> StepId {
        let is_inside = self.is_inside(position, len);
        if is_inside || position.origin == Origin::Zero {
            return self.constant(Raw::of(is_inside));
        }
        let operands = [self.position(position), self.word(len as i64)];
        self.on_words(&table::lt, &operands)
    }

    fn is_always_inside(&self, position: Position, len: usize) -> bool {
        match position.origin {
            Origin::Zero => (position.start() as u64) < len as u64,
            Origin::Axis(axis) => {
                let count = self.axes[axis].len;
                let is_own = position == Position::of(position.origin) && count <= len;
                is_own || position.inside(len, count) == (0..count)
            }
            Origin::Computed { may_stray, .. } => !may_stray,
        }
    }

    /// Whether the position is inside an axis of `len`, for each element that this part is for.
    /// The interior part makes that so, by narrowing the interior.
    fn is_inside(&mut self, position: Position, len: usize) -> bool {
        if self.is_always_inside(position, len) {
            return true;
        }
        let Origin::Axis(axis) = position.origin else { return false };
        self.has_border = true;
        if self.general.is_some() {
            let axis = &mut self.axes[axis];
            let inside = position.inside(len, axis.len);
            axis.interior =
                axis.interior.start.max(inside.start)..axis.interior.end.min(inside.end);
            axis.is_named = true;
        }
        self.general.is_some()
    }

    /// The step that gives a position, as a `u64`.
    pub(super) fn position(&mut self, position: Position) -> StepId {
        let origin = match position.origin {
            Origin::Zero => return self.word(position.start()),
            Origin::Axis(axis) => {
                self.axes[axis].is_named = true;
                self.intern(DType::U64, Identity::Coordinate(axis))
            }
            Origin::Computed { step, .. } => step,
        };
        match (position.start(), position.step) {
            (0, 1) => origin,
            (start, step) => {
                let start = self.word(start);
                self.advance(start, origin, step)
            }
        }
    }

    /// `base + count * stride`.
    pub(super) fn advance(&mut self, base: StepId, count: StepId, stride: i64) -> StepId {
        if stride == 1 {
            return self.on_words(&table::wrapping_add, &[base, count]);
        }
        let stride = self.word(stride);
        self.on_words(&table::advance, &[base, count, stride])
    }
}
