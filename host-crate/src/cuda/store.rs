//! Launching the kernel that writes arrays.

use selp_kernels::kernels::store::THREADS;

use super::{Arrangement, Gpu, Sink, ptx};
use crate::Result;
use crate::plan::{Action, Job, Plan};

/// Bytes that a thread asks for before it waits. Fewer leave the memory bus idle.
const BYTES_IN_FLIGHT: usize = 32;
/// Copies of operations beyond which more lanes cost more to assemble than they gain.
const MOST_COPIES: usize = 1024;
const MOST_LANES: usize = 16;
/// From this many operations on, smaller blocks overlap their loads and arithmetic better.
const LONG_FORMULA: usize = 24;

fn sink(plan: &Plan) -> Sink {
    let sizes = |wanted: fn(&Action) -> bool| {
        plan.steps.iter().filter(move |step| wanted(&step.action)).map(|step| step.dtype.size())
    };
    let loaded: usize = sizes(|action| matches!(action, Action::Load { .. })).sum();
    let widest = sizes(|action| matches!(action, Action::Load { .. } | Action::Store { .. })).max();
    let operations = sizes(|action| matches!(action, Action::Apply { .. })).count();

    let wanted =
        BYTES_IN_FLIGHT.div_ceil(loaded.max(1)).next_power_of_two().max(16 / widest.unwrap_or(1));
    let affordable = 1 << (MOST_COPIES / operations.max(1)).max(1).ilog2();
    let lanes = wanted.min(affordable).min(MOST_LANES) as u32;
    let threads = if operations >= LONG_FORMULA { THREADS / 2 } else { THREADS };
    Sink { ptx: ptx!("store"), threads, lanes, arrangement: Arrangement::Striped }
}

impl Gpu {
    pub fn store(&self, job: &Job) -> Result<()> {
        let fused = self.fuse(&sink(&job.plan), job)?;
        // SAFETY: the kernel takes no parameter of its own, and walks any grid.
        unsafe { fused.launch(fused.full_grid(), 0, &()) }
    }
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;
    use crate::{Bindings, DType, Pass, Program};

    fn sample(name: &str, expr: Expr<'_>) -> String {
        let domain = expr.domain().unwrap();
        let mut output = Device::cpu().zeros_of(expr.dtype(), domain.shape()).unwrap();
        let job = Pass::new().store(&expr, &mut output).job(domain, None).unwrap();
        crate::cuda::fused_sample(name, &super::sink(&job.plan), &job)
    }

    #[test]
    fn fused_sample_of_the_rule_uses_wide_loads_only_where_aligned() {
        let [ndvi, lai] = [(); 2].map(|()| Device::cpu().zeros::<f32>(&[65]).unwrap());
        let wide_loads = |name, offset| {
            let (ndvi, lai) = (ndvi.slice(..64).unwrap(), lai.slice(offset..offset + 64).unwrap());
            let rule = select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai);
            sample(name, rule.into_any()).matches("ld.global.v4.b32").count()
        };
        assert_eq!(wide_loads("rule", 0), 2 * wide_loads("rule_odd", 1));
    }

    #[test]
    fn fused_sample_of_a_program_computes_a_shared_part_once() {
        let text = "x = (a - b) / (a + b); y = (a - b) / (a + b); x > 0 ? ln(y) : lookup(t, b)";
        for (name, dtype) in [("program_f32", DType::U16), ("program_f64", DType::I64)] {
            let [a, b] = [(); 2].map(|()| Device::cpu().zeros_of(dtype, &[64]).unwrap());
            let bindings =
                Bindings::new().input("a", a.with_nodata(0)).input("b", &b).table("t", &a);
            let layers = Program::parse(text).unwrap().bind(&bindings).unwrap();
            let expr = layers.last().expr();
            let job = crate::plan::Job::new(expr.domain().unwrap(), &[&expr.term.value]).unwrap();
            let is_division = |step: &&crate::plan::Step| matches!(step.action, crate::plan::Action::Apply { operation, .. } if operation.name.starts_with("div"));
            assert_eq!(job.plan.steps.iter().filter(is_division).count(), 1);
            sample(name, expr);
        }
    }
}
