//! Lists the steps of some nodes, each distinct value once.
//!
//! A node is read in a *frame*: a position for each of its axes. Views, neighbours and `at` only
//! change the frame, and an array turns its frame into a load, or else into a gather.

mod frames;
mod reads;

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use self::frames::{FrameId, Frames};
pub(crate) use self::reads::Overlap;
use super::arguments::Arguments;
use super::position::Origin;
use super::space::Axes;
use super::steps::{Action, Operands, Part, Shift, Step, StepId};
use crate::array::Strided;
use crate::error::fail;
use crate::graph::operations::{Op, Operation, Role, Row, table};
use crate::graph::{Domain, Node, Source};
use crate::value::Raw;
use crate::{DType, Result};

/// The driver takes minutes to assemble a kernel of this many.
const MOST_STEPS: usize = 50_000;
/// Neighbours of neighbours multiply frames, so a walk must not wait for its end to count steps.
const MOST_FRAMES: usize = 20_000;

/// With room for this many steps, a small formula never reallocates.
const ROOM: usize = 16;

/// What makes two steps without operands the same value.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Load(usize, Shift),
    Address(u64),
    Scalar(Raw, u64),
    /// A length, an offset or a stride.
    Word(u64),
    Constant(Raw),
    Index,
    #[cfg(feature = "cuda")]
    Given(usize),
    Coordinate(usize),
}

/// Each step heads a list of the operations whose newest operand it is. Such lists are short, so
/// they find a repeated operation faster than a hash does, which a small call notices.
#[derive(Clone, Copy, Default)]
struct Links {
    first_user: Option<u32>,
    next: Option<u32>,
}

pub(super) struct Planner<'graph> {
    domain: &'graph Domain,
    /// The bytes that each output spans.
    written: SmallVec<[Range<u64>; 2]>,
    pub axes: Axes,
    pub arguments: Arguments,
    pub overlap: Overlap,
    /// Whether the general part tests for an edge that only some coordinates reach.
    pub has_border: bool,
    /// An axis of the job whose position picks among the parts of a stack.
    pub stacked_axis: Option<usize>,
    /// While the interior part is planned: the general part's arguments, which it shares.
    general: Option<FxHashMap<Identity, Action>>,
    frames: Frames,
    steps: Vec<Step>,
    links: Vec<Links>,
    by_node: FxHashMap<(usize, FrameId), StepId>,
    by_identity: FxHashMap<Identity, StepId>,
    /// The id of each stand-in of the job's own loop, and its step.
    carried: Vec<(usize, StepId)>,
}

/// What a walk does next for a node that has operands.
enum Next<'graph> {
    Read(&'graph Node, FrameId),
    Done(StepId),
}

/// A loop in a kernel, whose stand-ins the job then stores.
#[derive(Clone, Copy)]
pub(crate) struct Looping<'graph> {
    /// The stand-ins, their first values, and their next.
    pub values: [&'graph [Node]; 3],
    /// As for [`Action::Repeat`].
    pub count: &'graph Node,
    pub is_done: &'graph Node,
}

impl<'graph> Planner<'graph> {
    pub fn new(domain: &'graph Domain, axes: Axes, outputs: &[(Node, Strided)]) -> Self {
        Self {
            domain,
            written: outputs.iter().map(|(_, output)| output.bytes()).collect(),
            axes,
            arguments: Arguments::new(),
            overlap: Overlap::None,
            has_border: false,
            stacked_axis: None,
            general: None,
            frames: Frames::default(),
            steps: Vec::with_capacity(ROOM),
            links: Vec::with_capacity(ROOM),
            by_node: FxHashMap::default(),
            carried: Vec::new(),
            by_identity: FxHashMap::with_capacity_and_hasher(ROOM / 2, FxBuildHasher),
        }
    }

    /// The steps so far, as a part with these results.
    pub fn finish_part(&mut self, results: SmallVec<[StepId; 2]>) -> Result<Part> {
        let count = self.steps.len();
        if count > MOST_STEPS {
            fail!(Argument, "one kernel can have {MOST_STEPS} steps, and this one has {count}");
        }
        Ok(Part { steps: std::mem::take(&mut self.steps), results, mask: None })
    }

    /// From here on, each test for an edge narrows the axes' interior in place of taking steps.
    pub fn start_interior(&mut self, general: &Part) {
        let action = |(identity, step): (_, StepId)| (identity, general.steps[step].action.clone());
        self.general = Some(self.by_identity.drain().map(action).collect());
        self.links.clear();
        self.by_node.clear();
        self.frames = Frames::default();
    }

    /// The step that gives `root`. The walk keeps its own stack, as a graph may be very deep.
    pub fn value(&mut self, root: &'graph Node, frame: FrameId) -> Result<StepId> {
        if let Some(step) = self.known(root, frame)? {
            return Ok(step);
        }
        // The steps of the operands that were read, and the nodes under way, with where theirs start.
        let (mut read, mut waiting) = (Vec::with_capacity(ROOM), Vec::with_capacity(ROOM));
        let (mut node, mut frame, mut start) = (root, frame, 0);
        loop {
            match self.next(node, frame, &read[start..])? {
                Next::Read(operand, its_frame) => match self.known(operand, its_frame)? {
                    Some(step) => read.push(step),
                    None => {
                        waiting.push((node, frame, start));
                        (node, frame, start) = (operand, its_frame, read.len());
                    }
                },
                Next::Done(step) => {
                    if node.is_shared() {
                        self.by_node.insert((node.id(), frame), step);
                    }
                    let Some(user) = waiting.pop() else { return Ok(step) };
                    read.truncate(start);
                    read.push(step);
                    (node, frame, start) = user;
                }
            }
        }
    }

    /// Adds the steps of a loop. Its stand-ins then have their values after the last round.
    pub fn repeat(&mut self, looping: Looping<'graph>, frame: FrameId) -> Result<()> {
        let Looping { values: [stand_ins, first, next], count, is_done } = looping;
        self.carried.clear();
        for (stand_in, first) in stand_ins.iter().zip(first) {
            let first = self.value(first, frame)?;
            let step = self.push(stand_in.dtype(), Action::Carried { first });
            self.carried.push((stand_in.id(), step));
        }
        for (nth, next) in next.iter().enumerate() {
            let value = self.value(next, frame)?;
            self.emit(value, Action::Again([self.carried[nth].1, value]));
        }
        let ends = [self.value(count, frame)?, self.value(is_done, frame)?];
        self.push(DType::Bool, Action::Repeat(ends));
        Ok(())
    }

    /// The step of a node that has no operands, or that was read before.
    fn known(&mut self, node: &Node, frame: FrameId) -> Result<Option<StepId>> {
        Ok(Some(match *node.source() {
            Source::Array(ref array) => self.read(array, frame),
            Source::Table(ref bytes) => self.table(bytes)?,
            Source::Scalar { raw, origin } => self.intern(raw.dtype, Identity::Scalar(raw, origin)),
            Source::Constant(raw) => self.constant(raw),
            #[cfg(feature = "cuda")]
            Source::Given(nth) => self.intern(DType::U32, Identity::Given(nth)),
            Source::Index => self.intern(DType::U64, Identity::Index),
            Source::Coordinate(axis) => self.position(self.frames.get(frame)[axis]),
            Source::Inside { axis, len } => self.test_inside(self.frames.get(frame)[axis], len),
            _ => return Ok(self.by_node.get(&(node.id(), frame)).copied()),
        }))
    }

    fn next(
        &mut self,
        node: &'graph Node,
        frame: FrameId,
        read: &[StepId],
    ) -> Result<Next<'graph>> {
        let operands = node.source().operands();
        Ok(match *node.source() {
            Source::Apply(operation, _) => match operands.get(read.len()) {
                Some(operand) => Next::Read(operand, frame),
                None => Next::Done(self.run(operation, read)),
            },
            Source::Remapped(ref picks, _) => match operands.get(read.len() + 1) {
                Some(position) => Next::Read(position, frame),
                None if read.len() == operands.len() => Next::Done(read[read.len() - 1]),
                None if self.frames.len() > MOST_FRAMES => fail!(
                    Argument,
                    "one kernel can read {MOST_FRAMES} places for each element, and this one reads \
                     more: evaluate a part of it first"
                ),
                None => Next::Read(&operands[0], self.remap(frame, picks, read)),
            },
            Source::Stack(axis, _) => self.next_of_stack(operands, axis, frame, read),
            Source::Streamed { input, .. } => {
                let held = self.domain.streamed.as_ref().and_then(|held| held.get(input));
                match (read, held) {
                    (&[step], _) => Next::Done(step),
                    (_, Some(held)) => Next::Read(held, frame),
                    (_, None) => fail!(Argument, "a stream's input is read through `Piece::cut`"),
                }
            }
            Source::Carried(_)
                if let Some(&(_, step)) = self.carried.iter().find(|own| own.0 == node.id()) =>
            {
                Next::Done(step)
            }
            Source::Output(..) | Source::Carried(_) => {
                let (owner, nth) = if let Source::Output(nth, _) = node.source() {
                    (&operands[0], *nth)
                } else {
                    (node, 0)
                };
                match (read, self.domain.results.as_ref().and_then(|results| results.get(owner))) {
                    (&[step], _) => Next::Done(step),
                    (_, Some(finished)) if finished.is_of_own_row && frame != 0 => {
                        fail!(
                            Argument,
                            "a kernel that reduces its own rows cannot read those of others"
                        )
                    }
                    (_, Some(finished)) => Next::Read(&finished.outputs[nth], frame),
                    (_, None) => fail!(
                        Argument,
                        "a value that a loop carries cannot be used outside its body"
                    ),
                }
            }
            _ => unreachable!("the other nodes have no operands"),
        })
    }

    fn next_of_stack(
        &mut self,
        parts: &'graph [Node],
        axis: usize,
        frame: FrameId,
        read: &[StepId],
    ) -> Next<'graph> {
        let position = self.frames.get(frame)[axis];
        if position.origin == Origin::Zero {
            let part = &parts[position.start().clamp(0, parts.len() as i64 - 1) as usize];
            return read.first().map_or(Next::Read(part, frame), |&step| Next::Done(step));
        }
        if let Some(part) = parts.get(read.len()) {
            return Next::Read(part, frame);
        }
        if let Origin::Axis(axis) = position.origin {
            self.stacked_axis = Some(axis);
        }
        let (position, select) = (self.position(position), table::select.of(parts[0].dtype()));
        Next::Done((1u64..).zip(&read[1..]).fold(read[0], |earlier, (nth, &part)| {
            let nth = self.constant(Raw::of(nth));
            let is_it = self.on_words(&table::eq, &[position, nth]);
            self.run(select, &[is_it, part, earlier])
        }))
    }

    /// The step of an operation. A test for an edge is often a constant, and leaves nothing to do.
    fn run(&mut self, operation: &'static Operation, operands: &[StepId]) -> StepId {
        let holds = |step: StepId| match self.steps[step].action {
            Action::Constant(raw) if raw.dtype == DType::Bool => Some(raw.get::<bool>()),
            _ => None,
        };
        match (operation.op, operands) {
            (Op::select, &[condition, a, b]) if let Some(holds) = holds(condition) => {
                if holds {
                    a
                } else {
                    b
                }
            }
            (Op::and, &[a, b]) if holds(a) == Some(true) => b,
            (Op::and, &[a, b]) if holds(b) == Some(true) => a,
            _ if let Some(known) = self.constants(operation, operands) => {
                self.constant(operation.fold(&known))
            }
            _ => self.intern_operation(operation, operands),
        }
    }

    /// The operands of an operation that reads no memory, if they are all constants.
    fn constants(&self, operation: &Operation, operands: &[StepId]) -> Option<SmallVec<[Raw; 3]>> {
        let constant = |&step: &StepId| match self.steps[step].action {
            Action::Constant(raw) => Some(raw),
            _ => None,
        };
        constant(operands.first()?).filter(|_| operation.op.row().role != Role::internal)?;
        operands.iter().map(constant).collect()
    }

    fn intern_operation(&mut self, operation: &'static Operation, operands: &[StepId]) -> StepId {
        let newest = operands.iter().fold(0, |newest, &operand| newest.max(operand));
        let mut user = self.links[newest].first_user;
        while let Some(id) = user.map(|id| id as StepId) {
            if matches!(&self.steps[id].action, Action::Apply { operation: own, operands: same }
                if *own == operation && same[..] == *operands)
            {
                return id;
            }
            user = self.links[id].next;
        }
        let action = Action::Apply { operation, operands: Operands::from_slice(operands) };
        let id = self.push(operation.result, action);
        self.links[id].next = self.links[newest].first_user.replace(id as u32);
        id
    }

    fn push(&mut self, dtype: DType, action: Action) -> StepId {
        self.steps.push(Step { dtype, action });
        self.links.push(Links::default());
        self.steps.len() - 1
    }

    fn on_words(&mut self, row: &Row, operands: &[StepId]) -> StepId {
        self.run(row.of(DType::U64), operands)
    }

    fn constant(&mut self, raw: Raw) -> StepId {
        self.intern(raw.dtype, Identity::Constant(raw))
    }

    fn word(&mut self, word: i64) -> StepId {
        self.intern(DType::U64, Identity::Word(word as u64))
    }

    fn intern(&mut self, dtype: DType, identity: Identity) -> StepId {
        use std::collections::hash_map::Entry;
        let entry = match self.by_identity.entry(identity) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(entry) => entry,
        };
        let shared = || self.general.as_ref().and_then(|general| general.get(entry.key()));
        let action = match *entry.key() {
            Identity::Load(access, ref shift) => {
                Action::Load { access, shift: Shift::from_slice(shift) }
            }
            Identity::Constant(raw) => Action::Constant(raw),
            Identity::Index => Action::Index,
            #[cfg(feature = "cuda")]
            Identity::Given(nth) => Action::Given(nth),
            Identity::Coordinate(axis) => Action::Coordinate { axis },
            _ if let Some(action) = shared() => action.clone(),
            Identity::Address(address) => {
                Action::Scalar { argument: self.arguments.address(address) }
            }
            Identity::Scalar(raw, _) => self.arguments.scalar(raw),
            Identity::Word(word) => self.arguments.scalar(Raw::of(word)),
        };
        entry.insert(self.steps.len());
        self.push(dtype, action)
    }

    /// Adds a step that takes `value`, such as a store.
    pub fn emit(&mut self, value: StepId, action: Action) {
        self.push(self.steps[value].dtype, action);
    }
}
