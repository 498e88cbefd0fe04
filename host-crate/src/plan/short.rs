//! A part with short bodies in place of its operations, and the condition under which it is right.
//!
//! A back end runs that first, and the full part only where the condition fails. An operand that
//! is not ordinary does no harm where its result is thrown away, as that of nodata is. So an
//! operation's condition counts only under its *guard*.

use rustc_hash::FxHashMap;

use super::steps::{Action, Operands, Part, Step, StepId};
use crate::DType;
use crate::graph::operations::{Op, Operation, Row, table};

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
        let short_of = |step: &Step| match step.action {
            Action::Apply { operation, .. } if is_chosen(operation.op) => operation.short(),
            _ => None,
        };
        self.steps.iter().find_map(short_of)?;
        let guards = self.guards(&self.following(|step| short_of(step).is_some()));

        let (mut short, mut new_id) = (Builder::default(), Vec::with_capacity(self.steps.len()));
        // For each guard, the step that joins the conditions under it so far.
        let mut conditions: Vec<(Guard, StepId)> = Vec::new();
        let (values, effects) = self.steps.split_at(self.first_effect());
        for (step, &guard) in values.iter().zip(&guards) {
            let operands: Operands = step.operands().iter().map(|&old| new_id[old]).collect();
            let Action::Apply { operation, .. } = step.action else {
                new_id.push(short.push(step.clone()));
                continue;
            };
            let Some((body, is_ordinary)) = short_of(step) else {
                new_id.push(short.apply(operation, &operands));
                continue;
            };
            new_id.push(short.apply(body, &operands));
            let condition = short.apply(is_ordinary, &operands);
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
        for mut effect in effects.iter().cloned() {
            if let Action::Store { value, .. } | Action::Tally { value, .. } = &mut effect.action {
                *value = new_id[*value];
            }
            short.push(effect);
        }
        let results = self.results.iter().map(|&old| new_id[old]).collect();
        Some(Short {
            part: Part { steps: short.steps, results, mask: None },
            is_ordinary: is_ordinary?,
        })
    }

    /// For each step, whether it or any that it follows from `is_cause`.
    pub fn following(&self, is_cause: impl Fn(&Step) -> bool) -> Vec<bool> {
        let mut follows: Vec<bool> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            follows.push(is_cause(step) || step.operands().iter().any(|&operand| follows[operand]));
        }
        follows
    }

    /// Each step's guard. Of several, the one nearest to the outputs is taken, which is nodata's.
    fn guards(&self, is_unsure: &[bool]) -> Vec<Guard> {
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
            let own = if step.is_effect() { Guard::All } else { guards[id] };
            let op = match step.action {
                Action::Apply { operation, .. } if own == Guard::All => Some(operation.op),
                _ => None,
            };
            let operands = step.operands();
            for (nth, &operand) in operands.iter().enumerate() {
                let narrower = match (op, nth) {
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
