//! A part with short bodies in place of its operations, and the condition under which it is right.
//!
//! A back end runs that first, and the full part only where the condition fails. An operand that
//! is not ordinary does no harm where its result is thrown away, as that of nodata is. So an
//! operation's condition counts only under its *guard*.

use rustc_hash::FxHashMap;

use super::steps::{Action, Operands, Part, Step, StepId};
use crate::DType;
use crate::graph::operations::{Op, Operation, Row, table};
use crate::value::Raw;

pub(crate) struct Short {
    /// It has the effects and the results of the full part, in the same order.
    pub part: Part,
    /// The step that holds where they have the same values too.
    pub is_ordinary: StepId,
}

/// Which elements use a step's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Guard {
    None,
    /// Those for which a step, which follows from no short body, has this value.
    Where(StepId, bool),
    All,
}

impl Guard {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, guard) | (guard, Self::None) => guard,
            _ if self == other => self,
            _ => Self::All,
        }
    }
}

impl Part {
    /// The short form, unless no operation that `is_chosen` has a short body.
    pub fn shortened(&self, is_chosen: fn(Op) -> bool) -> Option<Short> {
        let has_short = |step: &Step| matches!(step.action, Action::Apply { operation, .. } if is_chosen(operation.op) && operation.has_short());
        self.steps.iter().find(|step| has_short(step))?;
        let guards = self.guards(&self.following(has_short), is_chosen(Op::likely));

        let (mut short, mut new_id) = (Builder::default(), Vec::with_capacity(self.steps.len()));
        // For each guard, the step that joins the conditions under it so far.
        let mut conditions: Vec<(Guard, StepId)> = Vec::new();
        let (values, last) =
            self.steps.split_at(self.first_effect() - usize::from(self.rounds().is_some()));
        let renumbered = |step: &Step, new_id: &[StepId]| {
            let mut step = step.clone();
            step.operands_mut().iter_mut().for_each(|operand| *operand = new_id[*operand]);
            step
        };
        for (old, &guard) in values.iter().zip(&guards) {
            let step = renumbered(old, &new_id);
            let (value, condition) = match step.action {
                _ if guard == Guard::None && !step.ends_round() => (StepId::MAX, None),
                Action::Apply { operation, ref operands } => match operation.short() {
                    _ if !has_short(old) => (short.apply(operation, operands), None),
                    Some((body, holds)) => {
                        (short.apply(body, operands), Some(short.apply(holds, operands)))
                    }
                    None => (operands[1], Some(operands[0])),
                },
                _ => (short.push(step), None),
            };
            new_id.push(value);
            let Some(condition) = condition else { continue };
            match conditions.iter_mut().find(|(own, _)| *own == guard) {
                Some((_, earlier)) => *earlier = short.logic(&table::and, &[*earlier, condition]),
                None => conditions.push((guard, condition)),
            }
        }

        let mut is_ordinary = None;
        for (guard, mut condition) in conditions {
            if let Guard::Where(step, holds) = guard {
                let step = new_id[step];
                let is_unused = if holds { short.logic(&table::not, &[step]) } else { step };
                condition = short.logic(&table::or, &[condition, is_unused]);
            }
            let join = |earlier| short.logic(&table::and, &[earlier, condition]);
            is_ordinary = Some(is_ordinary.map_or(condition, join));
        }
        let is_ordinary =
            if self.rounds().is_some() { short.in_every_round(is_ordinary?) } else { is_ordinary? };
        short.steps.extend(last.iter().map(|step| renumbered(step, &new_id)));
        let results = self.results.iter().map(|&old| new_id[old]).collect();
        Some(Short { part: Part { steps: short.steps, results, mask: None }, is_ordinary })
    }

    /// Each step's guard. Of several, the one nearest to the outputs is taken, which is nodata's.
    fn guards(&self, is_unsure: &[bool], skips_general: bool) -> Vec<Guard> {
        let sure = |step: StepId, holds| (!is_unsure[step]).then_some(Guard::Where(step, holds));
        // A condition that holds implies each condition that `and` joined into it.
        let implied_by = |mut step: StepId| loop {
            match &self.steps[step].action {
                _ if !is_unsure[step] => return sure(step, true),
                Action::Apply { operation, operands } if operation.op == Op::and => {
                    step = operands[usize::from(is_unsure[operands[0]] && !is_unsure[operands[1]])];
                }
                _ => return None,
            }
        };

        let mut guards = vec![Guard::None; self.steps.len()];
        for (nth, &result) in self.results.iter().enumerate() {
            let guard = self.mask.filter(|_| nth == 0).and_then(implied_by);
            guards[result] = guards[result].join(guard.unwrap_or(Guard::All));
        }
        for (id, step) in self.steps.iter().enumerate().rev() {
            let own = if step.is_effect() || step.ends_round() { Guard::All } else { guards[id] };
            let op = match step.action {
                Action::Apply { operation, .. } if own == Guard::All => Some(operation.op),
                _ => None,
            };
            let operands = step.operands();
            for (nth, &operand) in operands.iter().enumerate() {
                let is_general = matches!(step.action, Action::Apply { operation, .. } if operation.op == Op::likely && nth == 2);
                let narrower = match (op, nth) {
                    _ if is_general && skips_general => Some(Guard::None),
                    _ if step.reduces_row() && own != Guard::None => Some(Guard::All),
                    (Some(Op::select), 1) => implied_by(operands[0]),
                    (Some(Op::select), 2) => sure(operands[0], false),
                    (Some(Op::and), _) if step.dtype == DType::Bool && is_unsure[operand] => {
                        sure(operands[1 - nth], true)
                    }
                    _ => None,
                };
                guards[operand] = guards[operand].join(narrower.unwrap_or(own));
            }
        }
        guards
    }
}

#[derive(Default)]
struct Builder {
    steps: Vec<Step>,
    /// A sine and a cosine of one angle have one condition.
    applied: FxHashMap<(&'static Operation, Operands), StepId>,
}

impl Builder {
    fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn apply(&mut self, operation: &'static Operation, operands: &[StepId]) -> StepId {
        let operands = Operands::from_slice(operands);
        *self.applied.entry((operation, operands.clone())).or_insert_with(|| {
            let action = Action::Apply { operation, operands };
            self.steps.push(Step { dtype: operation.result, action });
            self.steps.len() - 1
        })
    }

    /// Whether a condition has held in each round of the loop.
    fn in_every_round(&mut self, condition: StepId) -> StepId {
        let step = |action| Step { dtype: DType::Bool, action };
        let first = self.push(step(Action::Constant(Raw::of(true))));
        let so_far = self.push(step(Action::Carried { first }));
        let next = self.logic(&table::and, &[so_far, condition]);
        self.push(step(Action::Again([so_far, next])));
        so_far
    }

    fn logic(&mut self, row: &Row, operands: &[StepId]) -> StepId {
        self.apply(row.of(DType::Bool), operands)
    }
}

#[cfg(test)]
mod tests {
    use crate::backend::cpu::Evaluator;
    use crate::plan::Job;
    use crate::prelude::*;
    use crate::{Bindings, Program};

    /// Whether each element stays on the short path, unless there is nothing to check.
    fn ordinary(text: &str, x: &[f32], is_masked: bool) -> Option<Vec<bool>> {
        let (x, n) = (Device::cpu().upload(x).unwrap(), Device::cpu().upload(&[7u16]).unwrap());
        let bindings = Bindings::new().input("x", x.with_nodata(f32::MIN)).input("n", &n);
        let expr = Program::parse(text).unwrap().bind(&bindings).unwrap().last().expr();
        let expr = expr.into_typed::<f32>().unwrap();
        let (domain, term) = (expr.domain().unwrap(), &expr.term);
        let mut job = match is_masked {
            true => Job::masked(domain, &term.value, &term.with_nodata(f32::NAN.into()).validity()),
            false => Job::new(domain, &[&expr.fill(0.0).term.value]),
        }
        .unwrap();
        let short = job.plan.general.shortened(|_| true)?;
        job.plan.general = short.part;
        job.plan.general.results = [short.is_ordinary][..].into();
        let mut found = Vec::new();
        Evaluator::of(&job).run(0..job.len, |block| found.extend(block.result::<bool>(0)));
        Some(found)
    }

    #[test]
    fn only_an_odd_value_that_is_used_needs_the_repair() {
        let x = [0.0, f32::NAN, f32::MIN, 1e9, -1e9];
        for is_masked in [false, true] {
            let found = ordinary("sin(x) + 1", &x, is_masked).unwrap();
            assert_eq!(found, [true, true, true, false, false]);
        }
        let x = [1.0, 1e9, -1e9];
        assert_eq!(
            ordinary("fill(x, 0) > 0 ? 1 : sin(fill(x, 0))", &x, false).unwrap(),
            [true, true, false]
        );
        let text = "y = fill(x, 0); y > 0 ? sin(y) : 2 * sin(y)";
        assert_eq!(ordinary(text, &x, false).unwrap(), [true, false, false]);
    }

    #[test]
    fn a_proved_range_needs_no_condition() {
        for text in ["sin(n / 100)", "(n - 5) / (n + 0.5)", "1 / n", "sqrt(1 - x)", "ln(x + 2)"] {
            assert_eq!(ordinary(text, &[1.0], false), None, "{text}");
        }
        for text in ["sin(n * 100)", "x / n", "1 / x", "sqrt(x)", "ln(x * 2)", "n / (x + 1)"] {
            assert!(ordinary(text, &[1.0], false).is_some(), "{text}");
        }
    }
}
