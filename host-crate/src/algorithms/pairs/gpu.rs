//! Pairs on a GPU: packing the points, pasting the rule, and launching its tasks.

use selp_kernels::kernels::nbody::Schedule;
use selp_kernels::kernels::pairs::{
    Closing, Meeting, Points, THREADS, Totals, shared_bytes, words,
};

use super::Progress;
use super::sharing::Sharing;
use super::split::Split;
use crate::algorithms::schedule;
use crate::backend::gpu::SpacedSink;
use crate::cuda::{Gpu, Ptx, ptx};
use crate::graph::{Domain, Node};
use crate::plan::Job;
use crate::sink::store::store;
use crate::sink::tables::run_items;
use crate::{Array, DType, Result};

/// A longer rule hides the cost of an ordinary reduction, and would be slow to assemble.
const MOST_OPERATIONS: usize = 200;
/// Tasks that may run at once, and the most of them that one tile of targets may have.
const WINDOW: u32 = 4096;
const MOST_SLOTS: u32 = 512;
const LONGEST_SPAN: u32 = 4096;
/// With fewer tiles, mutual tasks are too few to fill a large GPU.
const LEAST_MUTUAL_TILES: u32 = 32;
/// The operations in `f32` that a multiprocessor gets in one launch: about 10 ms on an H100.
const LAUNCH_OPERATIONS: u64 = 1 << 30;
/// Many GPUs take so many times as long for one in `f64`.
const WIDE_OPERATION: u64 = 8;

#[derive(Clone, Copy)]
struct Kernel {
    ptx: Ptx,
    is_sum: bool,
    dtype: DType,
    results: usize,
    sides: usize,
    lanes: u32,
}

macro_rules! kernels {
    ($($name:literal: $gather:ident<$real:ty>, $results:literal, $sides:literal, $lanes:literal;)*) => {
        const KERNELS: &[Kernel] = &[$(Kernel {
            ptx: ptx!($name),
            is_sum: kernels!(@ $gather),
            dtype: <$real as crate::Element>::DTYPE,
            results: $results,
            sides: $sides,
            lanes: $lanes,
        }),*];
    };
    (@ Sum) => { true };
    (@ Least) => { false };
}
selp_kernels::pair_kernels!(kernels);

/// The words of one side's points, and the leaves that a kernel makes of them.
struct Packing {
    words: Vec<Node>,
    /// For each column: its type, and the first of its words.
    places: Vec<(DType, usize)>,
}

impl Packing {
    /// Columns that a plan finds to be equal share their words.
    fn of(domain: &Domain, columns: &[Node], len: usize) -> Result<Self> {
        let job = Job::new(&domain.with_shape(Some([len, 1].into())), &Vec::from_iter(columns))?;
        let (steps, mut packing) =
            (&job.plan.general.results, Self { words: Vec::new(), places: Vec::new() });
        for (nth, column) in columns.iter().enumerate() {
            let earlier = steps[..nth].iter().position(|&step| step == steps[nth]);
            packing.places.push(
                earlier.map_or((column.dtype(), packing.words.len()), |it| packing.places[it]),
            );
            packing.words.extend(earlier.map_or(column.words(), |_| Vec::new()));
        }
        Ok(packing)
    }

    /// The columns, from the words that a kernel is given from the `first` on. Equal ones are one node.
    fn leaves(&self, first: usize) -> Vec<Node> {
        let mut leaves = Vec::<Node>::new();
        for place in &self.places {
            let earlier = self.places[..leaves.len()].iter().position(|own| own == place);
            leaves.push(earlier.map_or_else(
                || Node::of_words(place.0, &mut (first + place.1..).map(Node::given)),
                |it| leaves[it].clone(),
            ));
        }
        leaves
    }

    fn store(&self, domain: &Domain, len: usize) -> Result<(Array<u32>, Points)> {
        let words = self.words.len().max(1);
        let array = domain.device().zeros::<u32>(&[words, len, 1])?;
        let plane = |(nth, word): (usize, &Node)| {
            Ok((word.clone(), array.raw.slice(nth..nth + 1)?.reshape(&[len, 1])?.strided()))
        };
        store(
            &domain.with_shape(Some([len, 1].into())),
            &self.words.iter().enumerate().map(plane).collect::<Result<Vec<_>>>()?,
            &[],
        )?;
        let points = Points {
            address: array.raw.address,
            len: len as u32,
            words: words as u32,
            taken: [0, len as u32],
        };
        Ok((array, points))
    }
}

/// A rule that the kernels can take.
pub(super) struct Tiled {
    /// The targets', and the sources' unless they are the same.
    packings: Vec<Packing>,
    /// The one that takes a pair at a time, and any that takes it with its mirror image.
    jobs: Vec<(Kernel, Job)>,
    results: usize,
}

impl Tiled {
    /// For the sums of `terms`, or else for the least of the one term. There are pairs.
    pub fn of(domain: &Domain, terms: &[Node], is_sum: bool) -> Result<Option<Self>> {
        let (&[targets, sources], dtype) = (domain.shape(), terms[0].dtype()) else {
            unreachable!("pairs have two axes")
        };
        let kernel = |sides| {
            let suits = |own: &&Kernel| {
                (own.is_sum, own.dtype, own.sides) == (is_sum, dtype, sides)
                    && own.results >= terms.len()
            };
            KERNELS.iter().find(suits).copied()
        };
        let split = Split::of(terms).filter(|split| split.operations.len() <= MOST_OPERATIONS);
        let (Some(split), Some(one_way)) = (split, kernel(1)) else { return Ok(None) };
        let (columns, room) = ([0, 1].map(|side| split.columns(side)), words(dtype.size()));
        let job = |kernel: Kernel, sides: &[Vec<Node>]| {
            let zero = Node::whole(0, dtype);
            let results = sides
                .iter()
                .flat_map(|own| (0..kernel.results).map(|nth| own.get(nth).unwrap_or(&zero)));
            Job::new(&domain.with_shape(None), &Vec::from_iter(results)).map(|job| (kernel, job))
        };

        let mutual = kernel(2).filter(|own| {
            targets == sources && targets >= (LEAST_MUTUAL_TILES * own.lanes * THREADS) as usize
        });
        if let Some(mutual) = mutual
            && let packing = Packing::of(domain, &columns.concat(), targets)?
            && packing.words.len() <= room
        {
            let ([own, other], mut sharing) =
                ([0, room].map(|first| packing.leaves(first)), Sharing::default());
            let mut rule = |target: &[Node], source: &[Node]| {
                let leaves = [&target[..columns[0].len()], &source[columns[0].len()..]];
                (
                    split.with_leaves(leaves, |node, operands| sharing.apply(node, operands)),
                    sharing.count(),
                )
            };
            let ((forth, once), (back, both)) = (rule(&own, &other), rule(&other, &own));
            // Sharing must save a quarter of one pair's operations, to repay the ring's shuffles.
            if 2 * once > both + once / 4 {
                let sides = [forth, back];
                let jobs = vec![job(one_way, &sides[..1])?, job(mutual, &sides)?];
                return Ok(Some(Self { packings: vec![packing], jobs, results: terms.len() }));
            }
        }
        let packings = vec![
            Packing::of(domain, &columns[0], targets)?,
            Packing::of(domain, &columns[1], sources)?,
        ];
        if packings.iter().any(|packing| packing.words.len() > room) {
            return Ok(None);
        }
        let rule = split
            .with_leaves([&packings[0].leaves(0), &packings[1].leaves(room)], Node::with_operands);

        Ok(Some(Self { packings, jobs: vec![job(one_way, &[rule])?], results: terms.len() }))
    }

    /// Each schedule, with its job and the targets and the sources that it takes.
    fn schedules(&self, [targets, sources]: [u32; 2]) -> Vec<(usize, Schedule, [[u32; 2]; 2])> {
        let tile = self.jobs[0].0.lanes * THREADS;
        let one_way = |taken: [[u32; 2]; 2]| {
            let lens = taken.map(|[first, end]| end - first);
            let wanted = WINDOW.min(MOST_SLOTS.saturating_mul(lens[0].div_ceil(tile)));
            let spans = [THREADS, LONGEST_SPAN];
            (!lens.contains(&0)).then(|| (0, schedule::one_way(lens, tile, spans, wanted), taken))
        };
        if self.jobs.len() == 1 {
            return Vec::from_iter(one_way([[0, targets], [0, sources]]));
        }
        let (tiles, whole) = (targets / tile, targets / tile * tile);
        let [diagonal, mutual] = schedule::mutual(tiles, tile, WINDOW);
        let among_whole = [(0, diagonal, [[0, whole]; 2]), (1, mutual, [[0, whole]; 2])];
        let ragged = [[[0, whole], [whole, sources]], [[whole, targets], [0, sources]]];
        // Each slot is a column of totals for all targets, so the few ragged ones get no more.
        let few = |(job, own, taken): (_, Schedule, _)| {
            (job, Schedule { slots: own.slots.min(2 * mutual.slots), ..own }, taken)
        };
        among_whole.into_iter().chain(ragged.into_iter().filter_map(one_way).map(few)).collect()
    }

    /// For each target, what [`Closing`] writes.
    pub fn run(&self, gpu: &Gpu, domain: &Domain, progress: &mut Progress<'_>) -> Result<Array> {
        let (device, lens, Kernel { is_sum, dtype, .. }) =
            (domain.device(), domain.shape(), self.jobs[0].0);
        let store = |(packing, &len): (&Packing, &usize)| packing.store(domain, len);
        let points = self.packings.iter().zip(lens).map(store).collect::<Result<Vec<_>>>()?;
        let schedules = self.schedules([lens[0] as u32, lens[1] as u32]);
        let columns = schedules.iter().map(|(_, own, _)| own.columns()).max().unwrap_or(0);
        let kept = device.zeros_of(dtype, &[columns as usize, self.results, 2, lens[0]])?;
        let totals = Totals {
            address: kept.raw.address,
            targets: lens[0] as u32,
            results: self.results as u32,
        };

        let tasks = |(_, own, [_, [first, end]]): &(_, Schedule, [[u32; 2]; 2])| {
            own.task_count(end - first)
        };
        let (mut done, all) = (0, schedules.iter().map(tasks).sum::<u64>());
        for own in &schedules {
            let (&(job, schedule, taken), count) = (own, tasks(own));
            let (kernel, job) = &self.jobs[job];
            let fused = SpacedSink { ptx: kernel.ptx, lanes: kernel.lanes }
                .with(job, THREADS, ())?
                .assemble(gpu)?;
            let shared_bytes = shared_bytes(dtype.size(), kernel.results);
            let wave = u64::from(fused.kernel.resident_blocks(THREADS, shared_bytes)?);
            let operations = (job.plan.general.cost().operations as u64 + 8)
                * if dtype == DType::F64 { WIDE_OPERATION } else { 1 };
            let each = u64::from(kernel.lanes * THREADS * schedule.span) * operations;
            let most = (LAUNCH_OPERATIONS * u64::from(gpu.queue.limits.multiprocessors) / each)
                .max(wave)
                .min(schedule.window().into());
            let step = u64::from(schedule::launch_len(count, most as u32, wave as u32));
            let [targets, sources] = [0, 1]
                .map(|side| Points { taken: taken[side], ..points[side.min(points.len() - 1)].1 });
            for first in (0..count).step_by(step as usize) {
                progress.report(&device, (done + first) as f64 / all as f64)?;
                let meeting =
                    Meeting { targets, sources, totals, schedule, first: schedule.task(first) };
                // SAFETY: the schedule was made for this kernel and these points, and the tasks are one window.
                unsafe { fused.launch(step.min(count - first) as u32, shared_bytes, &meeting)? };
            }
            done += count;
        }
        let output =
            Array::allocate(&device, dtype, &[lens[0], if is_sum { self.results } else { 2 }])?;
        let closing = Closing {
            totals,
            output: output.raw.address,
            columns,
            is_single: dtype == DType::F32,
            is_sum,
        };
        // SAFETY: the arrays are as the closing describes them.
        unsafe { run_items(&device, closing)? };
        Ok(output)
    }
}

#[test]
fn fused_samples_of_pairs_share_work_only_where_it_is_equal() -> Result<()> {
    use super::{source, target};
    use crate::graph::operations::table::{div, exp, mul, sub};
    use crate::prelude::*;

    for (dtype, name) in [(DType::F32, "f32"), (DType::F64, "f64")] {
        let [x, other] = [(); 2].map(|()| Device::cpu().zeros_of(dtype, &[40_000]).unwrap());
        let apply = |row, a: &Node, b: &Node| Node::apply(row, [a, b]);
        let gap =
            |sources: &Array| apply(&sub, &target(&x).term.value, &source(sources).term.value);
        let domain = Domain::default().with_shape(Some([x.len(); 2].into()));
        let rule = |a: &Node, b: &Node| {
            apply(&div, &Node::whole(2, dtype), &Node::apply(&exp, [&apply(&mul, a, b)]))
        };
        let sides = |terms: &[Node], is_sum| {
            let tiled = Tiled::of(&domain, terms, is_sum).unwrap().unwrap();
            for (kernel, job) in &tiled.jobs {
                let sink = SpacedSink { ptx: kernel.ptx, lanes: kernel.lanes };
                assert!(
                    sink.with(job, THREADS, ()).unwrap().sample(kernel.ptx.name).contains(name)
                );
            }
            tiled.jobs.len()
        };
        let (own, foreign) = (gap(&x), gap(&other));
        assert_eq!(sides(&[rule(&foreign, &foreign)], true), 1);
        assert_eq!(sides(&[rule(&own, &target(&x).term.value)], true), 1);
        assert_eq!(sides(&[rule(&own, &own)], false), 1);
        assert_eq!(sides(&[rule(&own, &own)], true), 2);
        assert_eq!(sides(&[rule(&own, &own), own.clone(), rule(&own, &own)], true), 2);
    }
    Ok(())
}

#[test]
fn fused_samples_of_rules_in_space_take_only_their_points_words() -> Result<()> {
    let columns = [(); 4].map(|()| crate::Device::cpu().zeros::<f32>(&[64]).unwrap());
    let inputs = ["x", "y", "z", "m"].into_iter().zip(&columns);
    let bindings =
        inputs.fold(crate::Bindings::new().contract(true), |all, (name, own)| all.input(name, own));
    for (name, text, words) in [
        ("pairs_gaussian", "sqrt(m_j + 1) * exp(-50 * r2)", [3, 4]),
        ("pairs_reciprocal", "recip_or_zero(r2)", [3, 3]),
        ("pairs_cut_off", "s = (1e-4 / r2) ** 3; r2 != 0 && r2 < 0.25 ? s * s - s : 0", [3, 3]),
    ] {
        let text = format!("r2 = (x_i - x_j) ** 2 + (y_i - y_j) ** 2 + (z_i - z_j) ** 2; {text}");
        let rule = crate::Program::parse(&text)?.bind_pairs(&bindings)?.last().expr();
        let tiled =
            Tiled::of(rule.domain()?, std::slice::from_ref(&rule.term.value), true)?.unwrap();
        assert!(tiled.packings.iter().map(|packing| packing.words.len()).eq(words));
        let (kernel, job) = &tiled.jobs[0];
        SpacedSink { ptx: kernel.ptx, lanes: kernel.lanes }.with(job, THREADS, ())?.sample(name);
    }
    Ok(())
}
