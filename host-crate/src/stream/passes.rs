//! The passes that a stream makes before its own, for the stages that need all elements.

use std::fmt;
use std::sync::Arc;

use super::column::Column;
use super::picks;
use super::pieces::windows;
use super::{HostBuffer, Stream};
use crate::error::fail;
use crate::graph::{Domain, Finished, Node, Results, Shape, Stage, Work};
use crate::stage::{Feed, Frontier, Part, Task, Team, task};
use crate::{DType, Device, Error, Result};

/// What a stream keeps from one pass to the next: the results of its stages, and the inputs that
/// its readers gave, if they fit. Otherwise they are read again, with the same results.
///
/// Several streams over the same inputs can share one, through [`Stream::keeping`].
pub struct Kept {
    bytes: usize,
    pub(super) results: Arc<Results>,
    /// For each input of a reader: its number, its type and its bytes.
    inputs: Vec<(usize, DType, HostBuffer<u8>)>,
}

impl Kept {
    /// With room for inputs of so many bytes, on the host.
    pub fn new(bytes: usize) -> Self {
        Self { bytes, results: Arc::default(), inputs: Vec::new() }
    }
}

impl Default for Kept {
    /// With room for 1 GiB.
    fn default() -> Self {
        Self::new(1 << 30)
    }
}

impl fmt::Debug for Kept {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held: usize = self.inputs.iter().map(|(.., bytes)| bytes.len()).sum();
        write!(formatter, "{held} of {} bytes of inputs", self.bytes)
    }
}

impl<E: From<Error> + Send> Stream<'_, E> {
    /// Reads the inputs into `kept`, if they fit it.
    pub(super) fn keep_inputs(&mut self, kept: &mut Kept) -> Result<(), E> {
        let needs = self.needs_of_inputs(Vec::new(), false)?;
        let bytes = |input: usize| {
            needs[input]
                .shape
                .iter()
                .fold(self.inputs[input].dtype.size(), |bytes, &len| bytes.saturating_mul(len))
        };
        let served = || self.readers.iter().flat_map(|(served, _)| served.clone());
        if !kept.inputs.is_empty()
            || served().map(bytes).fold(0, usize::saturating_add) > kept.bytes
        {
            return Ok(());
        }
        let allocate = |input: usize| {
            Ok((input, self.inputs[input].dtype, HostBuffer::zeros(&Device::cpu(), bytes(input))?))
        };
        let Ok(mut inputs) = served().map(allocate).collect::<Result<Vec<_>>>() else {
            return Ok(());
        };

        self.progress.passes += self.readers.len();
        for nth in 0..self.readers.len() {
            let served = self.readers[nth].0.clone();
            let Some(shape) =
                needs.get(served.clone()).and_then(<[_]>::first).map(|need| &need.shape)
            else {
                continue;
            };
            for window in windows(shape, self.checked_piece_len(shape, &needs)?) {
                let own = inputs.iter_mut().filter(|(input, ..)| served.contains(input));
                let elements = window.elements.clone();
                let mut buffers = Vec::from_iter(own.map(|(_, dtype, bytes)| {
                    &mut bytes[elements.start * dtype.size()..elements.end * dtype.size()]
                }));
                self.readers[nth].1(elements, &mut buffers)?;
                self.progress.report(&window, shape);
            }
        }
        for (.., bytes) in inputs.iter_mut().filter(|(_, dtype, _)| *dtype == DType::Bool) {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        kept.inputs = inputs;
        Ok(())
    }

    /// Takes the inputs that are kept in place of their readers. `kept` outlives the run.
    pub(super) fn use_kept_inputs(&mut self, kept: &Kept) -> Result<()> {
        for (input, dtype, bytes) in &kept.inputs {
            match self.inputs.get_mut(*input).filter(|column| column.dtype == *dtype) {
                Some(column) => *column = Column::of_bytes(*dtype, bytes),
                None => fail!(Argument, "what is kept is of a stream with other inputs"),
            }
            self.readers.retain(|(served, _)| !served.contains(input));
        }
        Ok(())
    }

    /// Runs each stage that needs all elements. Those that are ready together share their passes.
    pub(super) fn run_global_stages(&mut self, results: &mut Arc<Results>) -> Result<(), E> {
        let mut running = Vec::<(Team, Box<dyn Task>)>::new();
        loop {
            let mut teams = Frontier::of(self.roots.iter(), results, Stage::is_global).teams;
            teams.retain(|team| !running.iter().any(|(own, _)| own.has(&team.0[0])));
            let domain = Domain { results: Some(results.clone()), ..Domain::on(&self.device) };
            let mut has_news = false;
            for team in teams {
                if let Work::Reduce(..) | Work::Keys(_) = team.stage().work {
                    let task =
                        task(&domain, &team.0, team.operands(), &team.stage().shape, Feed::Pieces)?;
                    running.push((team, task));
                } else {
                    team.record(vec![self.in_one_piece(&team, results)?], Arc::make_mut(results));
                    has_news = true;
                }
            }
            if running.is_empty() && !has_news {
                return Ok(());
            }
            if !has_news {
                self.share_pass(&mut running, results)?;
            }
        }
    }

    /// One pass for each shape among the tasks, after which those that have finished are gone.
    fn share_pass(
        &mut self,
        running: &mut Vec<(Team, Box<dyn Task>)>,
        results: &mut Arc<Results>,
    ) -> Result<(), E> {
        let mut waiting = std::mem::take(running);
        while let Some(shape) = waiting.first().map(|(team, _)| team.stage().shape.clone()) {
            let mut alike =
                Vec::from_iter(waiting.extract_if(.., |(team, _)| team.stage().shape == shape));
            let roots = Vec::from_iter(alike.iter().flat_map(|(team, _)| team.operands()).cloned());
            if alike.iter().any(|(team, _)| !matches!(team.stage().work, Work::Keys(Some(_)))) {
                self.traverse(&roots, &shape, results, false, |piece| {
                    let part = Part::new(&piece.domain, &shape, &piece.window.ranges);
                    Ok(alike.iter_mut().try_for_each(|(_, task)| task.add(&part))?)
                })?;
            }
            for (team, mut task) in alike {
                match task.end_pass()? {
                    Some(found) => team.record(found, Arc::make_mut(results)),
                    None => running.push((team, task)),
                }
            }
        }
        Ok(())
    }

    /// A loop over whole arrays, or one element. Only what that element needs is read.
    fn in_one_piece(&mut self, team: &Team, results: &Arc<Results>) -> Result<Finished, E> {
        let Work::Pick = team.stage().work else { return self.finish(&team.0[0], results) };
        let index = self.finish(&picks::index_of(team), results)?;
        self.finish(&picks::element(team, &picks::position(team, &index)?)?, results)
    }

    /// The result of a stage that one piece runs whole.
    fn finish(&mut self, stage: &Node, results: &Arc<Results>) -> Result<Finished, E> {
        let mut found = None;
        self.traverse(std::slice::from_ref(stage), &Shape::default(), results, false, |piece| {
            found = piece.domain.results.as_ref().and_then(|results| results.get(stage)).cloned();
            Ok(())
        })?;
        Ok(found.expect("the piece has run its stages"))
    }
}
