//! Writing the outputs. Those of one shape take one pass over the inputs, and one kernel a piece.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use selp::{DType, Expr, Formula, Pass};

use super::output::Output;
use crate::formats::Writer;
use crate::source::{Order, Pieces, Sink};
use crate::staging::StagedFile;

/// The most that an output may hold back while its bands take turns.
const HELD_BYTES: usize = 256 << 20;

pub struct Destination<'a> {
    pub output: Output<'a>,
    pub file: StagedFile,
    pub writer: Box<dyn Writer>,
}

/// Each warning, and how many values it is about.
pub type Warnings = BTreeMap<String, u64>;

impl Destination<'_> {
    fn order(&self, pieces: &Pieces) -> Order {
        let &[bands @ (2..), _, columns] = &self.output.shape[..] else { return Order::RowMajor };
        let rows = self.writer.block_rows().unwrap_or(1);
        let held = (bands * columns).saturating_mul(rows * self.output.values.dtype().size());
        let takes_turns = !self.output.format.is_text() && self.file.can_seek();
        match self.output.is_colour() || pieces.decodes() && takes_turns && held <= HELD_BYTES {
            true => Order::RowsOfAllBands,
            false => Order::RowMajor,
        }
    }
}

pub fn write_all(destinations: &mut [Destination], pieces: &mut Pieces) -> Result<Warnings> {
    let (mut waiting, mut warnings): (Vec<_>, _) =
        (destinations.iter_mut().collect(), Warnings::new());
    for selection in waiting.extract_if(.., |own| own.output.kept.is_some()) {
        warnings.extend(write_selection(selection, pieces)?);
    }
    while let Some(first) = waiting.first() {
        let (shape, order) = (first.output.shape.clone(), first.order(pieces));
        let mut alike: Vec<_> = waiting
            .extract_if(.., |other| other.output.shape == shape && other.order(pieces) == order)
            .collect();
        // Passes may share an integer that arithmetic rounds, and then count the same values.
        for (warning, count) in write_together(&mut alike, &shape, order, pieces)? {
            let known = warnings.entry(warning).or_default();
            *known = count.max(*known);
        }
    }
    Ok(warnings)
}

fn write_selection(
    Destination { output, writer, .. }: &mut Destination,
    pieces: &mut Pieces,
) -> Result<Warnings> {
    let kept = output.kept.clone().expect("it is a selection");
    let causes = output.watched.values().map(|cause| (cause & &kept).into_any());
    let formulas =
        Vec::from_iter([output.values.clone(), kept.clone().into_any()].into_iter().chain(causes));
    let (mut totals, mut written) = (vec![0; output.watched.len()], 0);
    pieces.run(&formulas, Sink::reading(kept.shape()?, &mut |_, _| Ok(())), |_, parts, _| {
        let values = parts[0].compress(parts[1].clone().into_typed::<bool>()?)?;
        let mut bytes = vec![0; values.len() * values.dtype().size()];
        values.download_bytes(&mut bytes)?;
        ensure!(written + values.len() <= output.shape[0], "the inputs changed between two passes");
        if !values.is_empty() {
            writer.write(written, &bytes).with_context(|| output.failure())?;
        }
        written += values.len();
        for (total, cause) in totals.iter_mut().zip(&parts[2..]) {
            *total += cause.clone().into_typed::<bool>()?.count()?;
        }
        Ok(())
    })?;
    ensure!(written == output.shape[0], "the inputs changed between two passes");
    Ok(output.watched.keys().cloned().zip(totals).collect())
}

fn write_together(
    destinations: &mut [&mut Destination],
    shape: &[usize],
    order: Order,
    pieces: &mut Pieces,
) -> Result<Warnings> {
    let outputs = || destinations.iter().map(|destination| &destination.output);
    let watched: BTreeMap<_, _> = outputs().flat_map(|output| output.watched.clone()).collect();
    let mut formulas: Vec<Expr> = outputs().map(|output| output.values.clone()).collect();
    let dtypes: Vec<DType> = formulas.iter().map(Expr::dtype).collect();
    formulas.extend(watched.values().cloned().map(Expr::into_any));
    let block_rows: Vec<usize> =
        destinations.iter().filter_map(|destination| destination.writer.block_rows()).collect();

    let write = &mut |start, parts: &[&[u8]]| {
        destinations.par_iter_mut().zip(parts).try_for_each(|(destination, part)| {
            let Destination { output, file, writer } = destination;
            writer.write(start, part).with_context(|| output.failure())?;
            file.start_saving();
            Ok(())
        })
    };
    let (dtypes, block_rows) = (&dtypes, &block_rows);
    let sink =
        Sink { shape, order, dtypes, block_rows, write, extra_bytes: 0, shows_progress: true };
    let mut totals = vec![0; watched.len()];
    pieces.run(&formulas, sink, |_, mut parts, arrays| {
        let mut pass = Pass::new();
        for cause in parts.split_off(arrays.len()) {
            pass = pass.tally(cause.into_typed::<bool>()?);
        }
        let stores = parts.into_iter().zip(arrays);
        let counts = stores.fold(pass, |pass, (values, array)| pass.store(values, array)).run()?;
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    })?;
    Ok(watched.into_keys().zip(totals).collect())
}
