//! A graph as a list of steps, apart from the arrays and scalars that it runs on.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::error::fail;
use crate::expr::{Domain, Node, Source};
use crate::operations::Operation;
use crate::value::Raw;
use crate::{DType, Device, Result};

/// A kernel's parameters may have 4 KiB. These limits leave a sink 256 bytes of that.
const MOST_ADDRESSES: usize = 224;
/// Further scalars become constants.
const MOST_SCALAR_WORDS: usize = 256;
/// The driver takes minutes to assemble a kernel of this many.
const MOST_STEPS: usize = 50_000;

/// The position of a step in its plan.
pub(crate) type StepId = usize;
type Operands = SmallVec<[StepId; 3]>;

/// What is computed. Equal plans share a kernel.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Plan {
    /// Each step uses only those before it.
    pub steps: Vec<Step>,
    /// What the sink takes of each element.
    pub results: Vec<StepId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub dtype: DType,
    pub action: Action,
}

/// An `argument` is a position in [`Job::arguments`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Load {
        argument: usize,
    },
    Scalar {
        argument: usize,
    },
    Constant(Raw),
    Index,
    Apply {
        operation: &'static Operation,
        operands: Operands,
    },
    Store {
        argument: usize,
        value: StepId,
    },
    /// Adds 1 to a counter where the value holds.
    Tally {
        argument: usize,
        value: StepId,
    },
}

impl Step {
    pub fn operands(&self) -> &[StepId] {
        match &self.action {
            Action::Apply { operands, .. } => operands,
            Action::Store { value, .. } | Action::Tally { value, .. } => {
                std::slice::from_ref(value)
            }
            _ => &[],
        }
    }
}

/// A plan with its arrays and scalars, ready for a back end.
pub(crate) struct Job {
    pub plan: Arc<Plan>,
    /// Addresses and the bits of scalars. A scalar of 16 bytes has two words.
    pub arguments: Vec<u64>,
    pub device: Device,
    pub len: usize,
}

impl Job {
    /// The job whose sink takes `results`. The caller keeps the arrays borrowed while it runs.
    pub fn new(domain: &Domain, results: &[&Node]) -> Result<Self> {
        let mut planner = Planner::default();
        let results = results.iter().map(|node| planner.value(node)).collect();
        planner.finish(domain, results)
    }
}

/// What makes two nodes the same value.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Array(u64, DType),
    Table(u64),
    Scalar(Raw, u64),
    Constant(Raw),
    Index,
    Apply(&'static Operation, Operands),
}

/// Lists the steps of some nodes, each distinct value once.
pub(crate) struct Planner<'graph> {
    steps: Vec<Step>,
    arguments: Vec<u64>,
    scalar_words: usize,
    by_node: FxHashMap<usize, StepId>,
    by_identity: FxHashMap<Identity, StepId>,
    /// The bytes of each table that is read.
    pub tables: Vec<&'graph Range<u64>>,
}

impl Default for Planner<'_> {
    /// With room for a small formula, which then never reallocates.
    fn default() -> Self {
        const ROOM: usize = 16;
        Self {
            steps: Vec::with_capacity(ROOM),
            arguments: Vec::with_capacity(ROOM),
            scalar_words: 0,
            by_node: FxHashMap::with_capacity_and_hasher(ROOM / 2, FxBuildHasher),
            by_identity: FxHashMap::with_capacity_and_hasher(ROOM, FxBuildHasher),
            tables: Vec::new(),
        }
    }
}

impl<'graph> Planner<'graph> {
    /// The step that gives `root`. The walk keeps its own stack, as a graph may be very deep.
    pub fn value(&mut self, root: &'graph Node) -> StepId {
        // Each operation that is under way, with the steps of its operands so far.
        let mut waiting: SmallVec<[(&Node, Operands); 8]> = SmallVec::new();
        let mut next = root;
        loop {
            let mut step = match next.source() {
                Source::Apply(_, operands) => match self.by_node.get(&next.id()) {
                    Some(&step) => step,
                    None => {
                        waiting.push((next, Operands::new()));
                        next = &operands[0];
                        continue;
                    }
                },
                _ => self.step_for(next, Operands::new()),
            };
            next = loop {
                let Some((node, steps)) = waiting.last_mut() else { return step };
                steps.push(step);
                let node: &Node = node;
                if let Source::Apply(_, operands) = node.source()
                    && let Some(operand) = operands.get(steps.len())
                {
                    break operand;
                }
                step = self.step_for(node, std::mem::take(steps));
                self.by_node.insert(node.id(), step);
                waiting.pop();
            };
        }
    }

    fn step_for(&mut self, node: &'graph Node, operands: Operands) -> StepId {
        let identity = match *node.source() {
            Source::Array(address) => Identity::Array(address, node.dtype()),
            Source::Table(ref bytes) => {
                self.tables.push(bytes);
                Identity::Table(bytes.start)
            }
            Source::Scalar { raw, origin } => Identity::Scalar(raw, origin),
            Source::Constant(raw) => Identity::Constant(raw),
            Source::Index => Identity::Index,
            Source::Apply(operation, _) => {
                Identity::Apply(operation, Operands::from_slice(&operands))
            }
        };
        let step = *self.by_identity.entry(identity).or_insert(self.steps.len());
        if step == self.steps.len() {
            let action = match *node.source() {
                Source::Array(address) => Action::Load { argument: self.argument(address) },
                Source::Table(ref bytes) => Action::Scalar { argument: self.argument(bytes.start) },
                Source::Scalar { raw, .. } => self.scalar(raw),
                Source::Constant(raw) => Action::Constant(raw),
                Source::Index => Action::Index,
                Source::Apply(operation, _) => Action::Apply { operation, operands },
            };
            self.steps.push(Step { dtype: node.dtype(), action });
        }
        step
    }

    fn argument(&mut self, word: u64) -> usize {
        self.arguments.push(word);
        self.arguments.len() - 1
    }

    fn scalar(&mut self, raw: Raw) -> Action {
        let words = &[raw.bits as u64, (raw.bits >> 64) as u64][..raw.dtype.size().div_ceil(8)];
        if self.scalar_words + words.len() > MOST_SCALAR_WORDS {
            return Action::Constant(raw);
        }
        self.scalar_words += words.len();
        self.arguments.extend(words);
        Action::Scalar { argument: self.arguments.len() - words.len() }
    }

    /// Writes a step's values to the array at `address`.
    pub fn store(&mut self, value: StepId, address: u64) {
        let action = Action::Store { argument: self.argument(address), value };
        self.steps.push(Step { dtype: self.steps[value].dtype, action });
    }

    /// Counts where a step holds, in the `u64` at `address`.
    pub fn tally(&mut self, value: StepId, address: u64) {
        let action = Action::Tally { argument: self.argument(address), value };
        self.steps.push(Step { dtype: DType::Bool, action });
    }

    pub fn finish(self, domain: &Domain, results: Vec<StepId>) -> Result<Job> {
        let addresses = self.arguments.len() - self.scalar_words;
        if addresses > MOST_ADDRESSES {
            fail!(
                Argument,
                "one kernel can use {MOST_ADDRESSES} arrays, and this one has {addresses}"
            );
        }
        if self.steps.len() > MOST_STEPS {
            fail!(
                Argument,
                "one kernel can have {MOST_STEPS} steps, and this one has {}",
                self.steps.len()
            );
        }
        let plan = Arc::new(Plan { steps: self.steps, results });
        Ok(Job { plan, arguments: self.arguments, device: domain.device(), len: domain.len() })
    }
}
