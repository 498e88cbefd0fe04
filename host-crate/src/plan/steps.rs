//! What is computed.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::DType;
use crate::graph::operations::{Op, Operation};
use crate::value::Raw;

/// The position of a step in its part.
pub(crate) type StepId = usize;
pub(super) type Operands = SmallVec<[StepId; 3]>;
/// How far from its own element a step reads, along each of some axes.
pub(crate) type Shift = SmallVec<[(u32, i32); 2]>;

/// A formula in one or two forms, which give the same results. Equal plans share a kernel.
#[derive(Debug, Hash)]
pub(crate) struct Plan {
    /// Right for any element.
    pub general: Part,
    /// Right where no neighbour is outside its array, which is the job's interior. It tests for no
    /// edge, and loads what the general part gathers.
    pub interior: Option<Part>,
}

/// One form of a formula.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Part {
    /// Each step uses only those before it. Tallies and stores, which are its *effects*, come last,
    /// and any [`Action::Repeat`] just before them.
    pub steps: Vec<Step>,
    /// What the sink takes of each element.
    pub results: SmallVec<[StepId; 2]>,
    /// A condition without which the sink has no use for the first result.
    pub mask: Option<StepId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub dtype: DType,
    pub action: Action,
}

/// Every call on a GPU hashes its plan, so an operation leaves out what follows from it.
impl Hash for Step {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if let Action::Apply { operation, operands } = &self.action {
            (true, operation).hash(hasher);
            operands.iter().for_each(|operand| operand.hash(hasher));
        } else {
            (false, self.dtype, &self.action).hash(hasher);
        }
    }
}

/// An `argument` and an `access` are positions in the job's lists of those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Load {
        access: usize,
        shift: Shift,
    },
    Scalar {
        argument: usize,
    },
    Constant(Raw),
    /// The element's row-major index.
    Index,
    /// A word that the sink feeds: one of a target's, or after those one of a source's.
    #[cfg(feature = "cuda")]
    Given(usize),
    /// The element's position on an axis of the job.
    Coordinate {
        axis: usize,
    },
    Apply {
        operation: &'static Operation,
        operands: Operands,
    },
    /// A value of a loop: `first`, and after each round what an `Again` gives it.
    Carried {
        first: StepId,
    },
    /// A carried value, and its value for the next round.
    Again([StepId; 2]),
    /// Makes a loop of the steps that follow from carried values. It has the most rounds, a `u32`
    /// that is not 0, and a condition. Where that holds, further rounds change nothing.
    Repeat([StepId; 2]),
    Store {
        access: usize,
        value: StepId,
    },
    /// Adds 1 to the `nth` of some counters where the value holds.
    Tally {
        argument: usize,
        nth: usize,
        value: StepId,
    },
}

/// A part's loop.
pub(crate) struct Rounds {
    /// For each step, whether its value may change from round to round.
    pub is_inside: Vec<bool>,
    pub count: StepId,
    pub is_done: StepId,
}

/// What sinks choose their kernels by.
#[cfg(feature = "cuda")]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    /// For each element. Neighbours in one array count once.
    pub loaded_bytes: usize,
    /// The size of the widest type that is loaded or stored.
    pub widest: usize,
    pub operations: usize,
    /// The operations that have a short body.
    pub costly: usize,
    /// The operations that only compare for equality or select.
    pub choices: usize,
    pub steps: usize,
}

#[cfg(feature = "cuda")]
impl Cost {
    /// Whether a thread of so many lanes stays within these bytes loaded, and these copies of steps.
    pub fn fits(self, lanes: usize, most_bytes: usize, most_copies: usize) -> bool {
        lanes * self.loaded_bytes <= most_bytes && lanes * self.steps <= most_copies
    }
}

impl Step {
    pub fn operands(&self) -> &[StepId] {
        match &self.action {
            Action::Apply { operands, .. } => operands,
            Action::Again(operands) | Action::Repeat(operands) => operands,
            Action::Store { value, .. }
            | Action::Tally { value, .. }
            | Action::Carried { first: value } => std::slice::from_ref(value),
            _ => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [StepId] {
        match &mut self.action {
            Action::Apply { operands, .. } => operands,
            Action::Again(operands) | Action::Repeat(operands) => operands,
            Action::Store { value, .. }
            | Action::Tally { value, .. }
            | Action::Carried { first: value } => std::slice::from_mut(value),
            _ => &mut [],
        }
    }

    /// Whether it takes its operand from all elements of a row.
    pub fn reduces_row(&self) -> bool {
        matches!(self.action, Action::Apply { operation, .. } if matches!(operation.op, Op::row_greatest | Op::row_total | Op::row_sum))
    }

    /// Whether it ends a round of a loop.
    pub fn ends_round(&self) -> bool {
        matches!(self.action, Action::Again(_) | Action::Repeat(_))
    }

    pub fn is_effect(&self) -> bool {
        matches!(self.action, Action::Store { .. } | Action::Tally { .. })
    }
}

impl Part {
    /// The position of the first effect, or the number of steps if there is none.
    pub fn first_effect(&self) -> StepId {
        self.steps.partition_point(|step| !step.is_effect())
    }

    /// For each step, whether it or any that it follows from `is_cause`.
    pub fn following(&self, is_cause: impl Fn(&Step) -> bool) -> Vec<bool> {
        let mut follows: Vec<bool> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            follows.push(is_cause(step) || step.operands().iter().any(|&operand| follows[operand]));
        }
        follows
    }

    /// Its loop, if it has one.
    pub fn rounds(&self) -> Option<Rounds> {
        let Action::Repeat([count, is_done]) = self.steps[..self.first_effect()].last()?.action
        else {
            return None;
        };
        let is_inside = self.following(|step| matches!(step.action, Action::Carried { .. }));
        Some(Rounds { is_inside, count, is_done })
    }
}

impl Plan {
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        [&self.general].into_iter().chain(&self.interior)
    }

    /// Gives each axis that a step names its place among those that are `kept`.
    pub(super) fn renumber_axes(&mut self, kept: &[usize]) {
        let place = |old| kept.iter().position(|&axis| axis == old).expect("a named axis is kept");
        let parts = [&mut self.general].into_iter().chain(&mut self.interior);
        for step in parts.flat_map(|part| &mut part.steps) {
            match &mut step.action {
                Action::Coordinate { axis } => *axis = place(*axis),
                Action::Load { shift, .. } => {
                    shift.iter_mut().for_each(|(axis, _)| *axis = place(*axis as usize) as u32);
                }
                _ => {}
            }
        }
    }

    /// The part that runs for nearly all elements, in a sink that can use both.
    #[cfg(feature = "cuda")]
    pub fn fastest(&self) -> &Part {
        self.interior.as_ref().unwrap_or(&self.general)
    }
}

#[cfg(feature = "cuda")]
impl Part {
    pub fn cost(&self) -> Cost {
        let mut cost = Cost { widest: 1, steps: self.steps.len(), ..Cost::default() };
        let mut loaded = SmallVec::<[usize; 16]>::new();
        for step in &self.steps {
            match step.action {
                Action::Load { access, .. } if !loaded.contains(&access) => {
                    loaded.push(access);
                    cost.loaded_bytes += step.dtype.size();
                    cost.widest = cost.widest.max(step.dtype.size());
                }
                Action::Store { .. } => cost.widest = cost.widest.max(step.dtype.size()),
                Action::Apply { operation, .. } => {
                    cost.operations += 1;
                    cost.costly += usize::from(operation.short().is_some());
                    cost.choices += usize::from(matches!(operation.op, Op::select | Op::eq));
                }
                _ => {}
            }
        }
        cost
    }

    pub fn reduces_rows(&self) -> bool {
        self.steps.iter().any(Step::reduces_row)
    }

    /// Whether a load reads another element than the step's own.
    pub fn reads_neighbors(&self) -> bool {
        let is_shifted =
            |step: &Step| matches!(&step.action, Action::Load { shift, .. } if !shift.is_empty());
        self.steps.iter().any(is_shifted)
    }
}
