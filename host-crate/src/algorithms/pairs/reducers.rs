//! Each reducer of pairs: by the tile kernels where those take the rule, and else as an ordinary
//! reduction along rows, some targets at a time.

use std::ops::Range;

use super::split::hoisted;
use super::{MOST_POINTS, Progress, cpu};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::reduce::{Reducer, Scope, reduce};
use crate::graph::{Domain, Node, Pick, Shaped, Source, Term};
use crate::histogram::{Bins, Histogram, Samples};
use crate::plan::Job;
use crate::{Array, DType, Expr, Formula, Indexing, Operand, Result};

/// The pairs between two reports of progress: for each thread of the CPU, and for a GPU.
const PAIRS_AT_ONCE: [usize; 2] = [1 << 25, 1 << 30];

pub(super) struct Rule {
    /// It has the shape `[targets, sources]`.
    pub domain: Domain,
    /// At least one, all of one real type.
    terms: Vec<Term>,
    is_stack: bool,
}

fn or_else(term: &Term, value: f64) -> Node {
    term.fill(&Node::constant(value).cast(term.dtype()).into()).value
}

impl Rule {
    pub fn of(rule: &Expr<'_>) -> Result<Self> {
        let (term, shape) = (&rule.term, rule.shape()?);
        let (count, lens) = match *shape {
            [targets, sources] => (1, [targets, sources]),
            [count, targets, sources] if count > 0 => (count, [targets, sources]),
            _ => fail!(
                Shape,
                "a rule has the shape [targets, sources], and this has {shape:?}: make it of `target` and `source`"
            ),
        };
        if lens.iter().any(|&len| len > MOST_POINTS) {
            fail!(Shape, "pairs take at most {MOST_POINTS} targets, and as many sources");
        }
        if !term.dtype().is_real() {
            fail!(Type, "a rule is real, and this is {}: cast it to f32 or f64", term.dtype());
        }
        if term.nodes().any(Node::has_stages) {
            fail!(
                Argument,
                "a rule cannot hold a reducer, a running sum or a loop: evaluate that first"
            );
        }
        let part = |node: &Node, nth: usize| match node.source() {
            Source::Stack(2, parts) => parts[nth].clone(),
            _ if shape.len() == 2 => node.clone(),
            _ => node.remapped(
                &[Pick::Same { axis: 0 }, Pick::Same { axis: 1 }, Pick::Fixed(nth)].into(),
                &[],
            ),
        };
        let own = |nth| Term {
            value: part(&term.value, nth),
            valid: term.valid.as_ref().map(|valid| part(valid, nth)),
        };
        Ok(Self {
            domain: rule.domain()?.with_shape(Some(lens.into())),
            terms: (0..count).map(own).collect(),
            is_stack: shape.len() == 3,
        })
    }

    fn dtype(&self) -> DType {
        self.terms[0].dtype()
    }

    fn lens(&self) -> [usize; 2] {
        [self.domain.shape()[0], self.domain.shape()[1]]
    }

    fn expr(&self, term: Term) -> Expr<'static> {
        Expr::new(term, Ok(self.domain.clone()))
    }

    /// An array with a column for each term.
    fn output(&self, dtype: DType) -> Result<Array> {
        self.domain.device().zeros_of(dtype, &[self.lens()[0], self.terms.len()])
    }

    fn finished(&self, output: Array) -> Result<Array> {
        if self.is_stack { Ok(output) } else { output.reshape(&[self.lens()[0]]) }
    }

    /// Runs `work` for each of `count` passes, which share the progress evenly.
    fn passes(
        count: usize,
        progress: &mut Progress<'_>,
        mut work: impl FnMut(usize, &mut Progress<'_>) -> Result<()>,
    ) -> Result<()> {
        let [start, end] = progress.1;
        for nth in 0..count {
            progress.1 =
                [nth, nth + 1].map(|done| start + (end - start) * done as f64 / count as f64);
            work(nth, progress)?;
        }
        Ok(())
    }

    fn for_targets(
        &self,
        progress: &mut Progress<'_>,
        mut work: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let ([targets, sources], device, threads) =
            (self.lens(), self.domain.device(), rayon::current_num_threads());
        let pairs = if device.is_gpu() { PAIRS_AT_ONCE[1] } else { PAIRS_AT_ONCE[0] * threads };
        let step = (pairs / sources.max(1)).max(if device.is_gpu() { 1 } else { threads });
        (0..targets).step_by(step).try_for_each(|first| {
            progress.report(&device, first as f64 / targets as f64)?;
            work(first..targets.min(first + step))
        })
    }

    /// Calls `work` with some rows of a term at a time.
    fn for_rows(
        &self,
        term: &Term,
        progress: &mut Progress<'_>,
        mut work: impl FnMut(Expr<'_>, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        hoisted(&self.domain, &Vec::from_iter(term.nodes().cloned()), |nodes| {
            let all = self.expr(Term { value: nodes[0].clone(), valid: nodes.get(1).cloned() });
            self.for_targets(progress, |targets| {
                work(all.clone().slice_axis(0, targets.clone(), 1), targets)
            })
        })
    }

    /// Writes one column of `output` by an ordinary reduction.
    fn along_rows(
        &self,
        nth: usize,
        reducer: Reducer,
        output: &mut Array,
        progress: &mut Progress<'_>,
    ) -> Result<()> {
        self.for_rows(&self.terms[nth], progress, |rows, targets| {
            reduced(rows, reducer)
                .eval_into(output.strided_mut().slice_axis(0, targets, 1)?.index_axis(1, nth)?)
        })
    }

    pub fn sums(&self, progress: &mut Progress<'_>) -> Result<Array> {
        let (terms, mut output) = (
            Vec::from_iter(self.terms.iter().map(|term| or_else(term, 0.0))),
            self.output(self.dtype())?,
        );
        match self.domain.device().backend() {
            _ if self.domain.len() == 0 => {}
            crate::array::Backend::Cpu => hoisted(&self.domain, &terms, |terms| {
                let job = Job::new(&self.domain, &Vec::from_iter(&terms))?;
                let sum =
                    if self.dtype() == DType::F32 { cpu::sum::<f32> } else { cpu::sum::<f64> };
                self.for_targets(progress, |targets| {
                    sum(&job, self.lens()[1], targets, &mut output);
                    Ok(())
                })
            })?,
            #[cfg(feature = "cuda")]
            crate::array::Backend::Cuda(gpu) => {
                Self::passes(terms.len().div_ceil(4), progress, |pass, progress| {
                    let own = 4 * pass..terms.len().min(4 * pass + 4);
                    let Some(tiled) =
                        super::gpu::Tiled::of(&self.domain, &terms[own.clone()], true)?
                    else {
                        return Self::passes(own.len(), progress, |nth, progress| {
                            self.along_rows(own.start + nth, Reducer::Sum, &mut output, progress)
                        });
                    };
                    let sums = tiled.run(gpu, &self.domain, progress)?;
                    if own.len() == terms.len() {
                        output = sums;
                        return Ok(());
                    }
                    sums.eval_into(output.strided_mut().slice_axis(1, own, 1)?)
                })?
            }
        }
        self.finished(output)
    }

    pub fn extremes(&self, reducer: Reducer, progress: &mut Progress<'_>) -> Result<Array> {
        let mut output = self.output(reducer.dtype(self.dtype(), self.dtype()))?;
        Self::passes(self.terms.len(), progress, |nth, progress| {
            if self.extreme_by_runs(nth, reducer, &mut output, progress)? {
                return Ok(());
            }
            self.along_rows(nth, reducer, &mut output, progress)
        })?;
        self.finished(output)
    }

    /// For each target, the two words that [`Least`](selp_kernels::kernels::pairs::Least) keeps of a
    /// score. None if a GPU's tiles cannot take the rule.
    fn least(&self, score: Node, progress: &mut Progress<'_>) -> Result<Option<Array>> {
        match self.domain.device().backend() {
            _ if self.domain.len() == 0 => Ok(None),
            crate::array::Backend::Cpu => hoisted(&self.domain, &[score], |scores| {
                let (job, [targets, sources]) =
                    (Job::new(&self.domain, &[&scores[0]])?, self.lens());
                let mut found = self.domain.device().zeros_of(self.dtype(), &[targets, 2])?;
                let least =
                    if self.dtype() == DType::F32 { cpu::least::<f32> } else { cpu::least::<f64> };
                self.for_targets(progress, |targets| {
                    least(&job, sources, targets, &mut found);
                    Ok(())
                })?;
                Ok(Some(found))
            }),
            #[cfg(feature = "cuda")]
            crate::array::Backend::Cuda(gpu) => {
                super::gpu::Tiled::of(&self.domain, &[score], false)?
                    .map(|tiled| tiled.run(gpu, &self.domain, progress))
                    .transpose()
            }
        }
    }

    /// Finds the run of sources that has a target's extreme, and then searches that by a reduction.
    /// Gives whether that has worked.
    fn extreme_by_runs(
        &self,
        nth: usize,
        reducer: Reducer,
        output: &mut Array,
        progress: &mut Progress<'_>,
    ) -> Result<bool> {
        use selp_kernels::kernels::pairs::RUN;

        let (term, [targets, sources]) = (&self.terms[nth], self.lens());
        let lowest = Node::constant(f64::NEG_INFINITY).cast(self.dtype());
        let signed = if matches!(reducer, Reducer::Min | Reducer::ArgMin) {
            term.value.clone()
        } else {
            Node::apply(&table::neg, [&term.value])
        };
        // To the kernel NaN is nodata, so a true NaN goes as -∞.
        let score =
            or_else(&term.with_value(Node::apply(&table::nanmax, [&signed, &lowest])), f64::NAN);
        let Some(found) = self.least(score, progress)? else { return Ok(false) };
        let [least, place] = [0, 1].map(|word| found.slice_axis(1, word..word + 1, 1));
        let is_unsure =
            least.with_term::<bool>(Node::apply(&table::eq, [&least.term.value, &lowest]).into());
        if is_unsure.count()? > 0 {
            return Ok(false);
        }
        let place = Node::apply(&table::to_bits, [&place.term.value]).cast(DType::I64);
        let source = |within: &Node| {
            let index = Node::apply(&table::wrapping_add, [&place, within]);
            let index = Node::apply(&table::wrapping_sub, [&index, &Node::constant(1i64)]);
            Node::apply(
                &table::clamp,
                [&index, &Node::constant(0i64), &Node::number(sources as i64 - 1)],
            )
        };
        let picks = [Pick::Computed { nth: 0 }, Pick::Same { axis: 1 }].into();
        let run =
            term.remapped(&picks, &[source(&Node::coordinate(0, RUN as usize)).cast(DType::U64)]);
        let run = Shaped { term: run, shape: [targets, RUN as usize].into() };
        let Shaped { mut term, shape } = reduce(
            &run,
            reducer,
            &Scope::Axes { axes: Some(vec![1]), keeps_axes: true },
            DType::F64,
        )?;
        if term.dtype() == DType::I64 {
            term = term.with_value(source(&term.value));
        }
        let best = Expr::<crate::Any>::new(filled(&term), Ok(self.domain.with_shape(Some(shape))));
        best.eval_into(output.strided_mut().slice_axis(1, nth..nth + 1, 1)?).map(|()| true)
    }

    /// One pass finds the greatest term, and a second sums the exponentials of the rest's distances.
    pub fn logsumexp(&self, progress: &mut Progress<'_>) -> Result<Array> {
        let ([start, end], lens) = (progress.1, [self.lens()[0], self.terms.len()]);
        progress.1 = [start, start.midpoint(end)];
        let greatest = self.extremes(Reducer::Max, progress)?.reshape(&lens)?;
        let shift = |greatest: &Node| {
            Node::apply(&table::isfinite, [greatest])
                .select(greatest, &Node::whole(0, self.dtype()))
        };
        let power = |(nth, term): (usize, &Term)| {
            let own = greatest.slice_axis(1, nth..nth + 1, 1).term.value;
            term.with_value(Node::apply(
                &table::exp,
                [&Node::apply(&table::sub, [&term.value, &shift(&own)])],
            ))
        };
        let powers = Self {
            domain: self.domain.clone(),
            terms: self.terms.iter().enumerate().map(power).collect(),
            is_stack: true,
        };
        progress.1 = [start.midpoint(end), end];
        let sums = powers.sums(progress)?;
        let logarithm = Node::apply(&table::ln, [&sums.expr().term.value]);
        let found = Node::apply(&table::add, [&logarithm, &shift(&greatest.expr().term.value)]);
        self.finished(sums.expr().with_term::<crate::Any>(found.into()).eval()?)
    }

    pub fn histogram(&self, bins: &Bins, progress: &mut Progress<'_>) -> Result<Histogram> {
        let mut histogram = Histogram::new(&self.domain.device(), bins)?;
        Self::passes(self.terms.len(), progress, |nth, progress| {
            self.for_rows(&self.terms[nth], progress, |rows, _| histogram.add(Samples::new(rows)))
        })?;
        Ok(histogram)
    }
}

/// A result with NaN for nodata, or -1 if it is an index.
fn filled(found: &Term) -> Term {
    or_else(found, if found.dtype().is_real() { f64::NAN } else { -1.0 }).into()
}

fn reduced(rows: Expr<'_>, reducer: Reducer) -> Expr<'_> {
    rows.reshaped(|rows| {
        let found = reduce(
            &rows,
            reducer,
            &Scope::Axes { axes: Some(vec![1]), keeps_axes: false },
            DType::F64,
        )?;
        Ok(Shaped { term: filled(&found.term), ..found })
    })
}
