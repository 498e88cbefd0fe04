//! Two sums or products in one loop. Storing a step's values costs a CPU more than computing them.

use selp_kernels::scalar::{Element, Real, add, mul, sub};

use crate::DType;
use crate::graph::loops::loops;
use crate::graph::operations::{Op, Operation};
use crate::plan::{Action, Part, Step};
use crate::value::Raw;

/// What is done to the value so far with a further operand.
const ADD: usize = 0;
const SUBTRACT: usize = 1;
const MULTIPLY: usize = 2;
const SUBTRACT_FROM: usize = 3;

#[inline(always)]
fn both<T: Real, const FIRST: usize, const SECOND: usize>(a: T, b: T, c: T) -> T {
    let apply = |what, value, operand| match what {
        ADD => add(value, operand),
        SUBTRACT => sub(value, operand),
        MULTIPLY => mul(value, operand),
        _ => sub(operand, value),
    };
    apply(SECOND, apply(FIRST, a, b), c)
}

macro_rules! merged {
    ($type:ty) => {
        [merged!($type, ADD), merged!($type, SUBTRACT), merged!($type, MULTIPLY)]
    };
    ($type:ty, $first:ident) => {
        merged!($type, $first, ADD SUBTRACT MULTIPLY SUBTRACT_FROM)
    };
    ($type:ty, $first:ident, $($second:ident)*) => {
        [$(Operation {
            // Any that has three operands: the machine looks only at the loops.
            op: Op::fma,
            key: <$type>::DTYPE,
            operands: &[<$type>::DTYPE; 3],
            result: <$type>::DTYPE,
            loops: loops!((a: $type, b: $type, c: $type) -> $type = both::<$type, $first, $second>),
        }),*]
    };
}

static MERGED: [[[Operation; 4]; 3]; 2] = [merged!(f32), merged!(f64)];

/// What a step does to its first operand with its second, if it can be merged.
fn arithmetic(step: &Step) -> Option<usize> {
    let Action::Apply { operation, .. } = step.action else { return None };
    let what = [Op::add, Op::sub, Op::mul].iter().position(|&op| op == operation.op);
    what.filter(|_| matches!(step.dtype, DType::F32 | DType::F64))
}

/// The part, with each such step that has one user merged into it. Both still round. Every step
/// keeps its place: one that was merged leaves a constant that nothing uses.
pub(super) fn merge_arithmetic(part: &Part) -> Part {
    let (mut part, mut uses) = (part.clone(), vec![0; part.steps.len()]);
    part.steps.iter().flat_map(Step::operands).chain(&part.results).for_each(|&id| uses[id] += 1);
    let steps = &mut part.steps;
    for id in 0..steps.len() {
        let (Some(second), &[left, right]) = (arithmetic(&steps[id]), steps[id].operands()) else {
            continue;
        };
        let swapped = if second == SUBTRACT { SUBTRACT_FROM } else { second };
        for (inner, other, second) in [(left, right, second), (right, left, swapped)] {
            if let Some(first) = arithmetic(&steps[inner]).filter(|_| uses[inner] == 1) {
                let dtype = steps[id].dtype;
                let operation = &MERGED[usize::from(dtype == DType::F64)][first][second];
                let operands = steps[inner].operands().iter().copied().chain([other]).collect();
                steps[id].action = Action::Apply { operation, operands };
                steps[inner].action = Action::Constant(Raw::zero(dtype));
                break;
            }
        }
    }
    part
}
