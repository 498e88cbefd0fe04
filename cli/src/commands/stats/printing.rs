//! Statistics as a table, as JSON and as CSV.

use std::io::{self, Write};

use selp::reduce::Stats;
use selp::{DType, Value};

use crate::formats::digits;

const NAMES: [&str; 9] =
    ["count", "missing", "min", "max", "argmin", "argmax", "sum", "mean", "std"];

/// What the passes have found of all elements, or of one group.
pub struct Findings {
    pub key: Option<i128>,
    pub stats: Stats,
    /// The elements that meet the condition, but are NaN or nodata.
    pub missing: u64,
    pub quantiles: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// For people.
    Table,
    Json,
    Csv,
}

pub struct Printer<'a> {
    pub style: Style,
    /// Those of the elements.
    pub dtype: DType,
    pub shape: &'a [usize],
    pub probabilities: &'a [f64],
}

impl Printer<'_> {
    pub fn whole(&self, findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
        let (names, cells) = (self.names(false), self.cells(findings));
        match self.style {
            Style::Json => writeln!(out, "{}", object(&names, &cells)),
            Style::Csv => writeln!(out, "{}\n{}", names.join(","), cells.join(",")),
            Style::Table => {
                let width = names.iter().map(String::len).max().unwrap_or(0);
                names
                    .iter()
                    .zip(cells)
                    .try_for_each(|(name, cell)| writeln!(out, "{name:width$}  {cell}"))
            }
        }
    }

    /// A line for each group. There may be millions, so a table goes through them twice and holds none.
    pub fn groups<G: Iterator<Item = Findings>>(
        &self,
        groups: impl Fn() -> G,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let names = self.names(true);
        let rows = || groups().map(|findings| self.cells(&findings));
        let lines = || [names.clone()].into_iter().chain(rows());
        match self.style {
            Style::Csv => lines().try_for_each(|cells| writeln!(out, "{}", cells.join(","))),
            Style::Json => {
                write!(out, "{{\"groups\": [")?;
                for (nth, cells) in rows().enumerate() {
                    write!(
                        out,
                        "{}\n  {}",
                        if nth == 0 { "" } else { "," },
                        object(&names, &cells)
                    )?;
                }
                writeln!(out, "\n]}}")
            }
            Style::Table => {
                let mut widths = vec![0; names.len()];
                for cells in lines() {
                    widths
                        .iter_mut()
                        .zip(cells)
                        .for_each(|(width, cell)| *width = cell.len().max(*width));
                }
                lines().try_for_each(|cells| {
                    let padded = Vec::from_iter(
                        cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}")),
                    );
                    writeln!(out, "{}", padded.join("  "))
                })
            }
        }
    }

    fn names(&self, has_key: bool) -> Vec<String> {
        let mut names =
            Vec::from_iter(has_key.then_some("key").into_iter().chain(NAMES).map(String::from));
        match self.style {
            Style::Json => names.push("quantiles".into()),
            _ => names.extend(
                self.probabilities.iter().map(|probability| format!("quantile {probability}")),
            ),
        }
        names
    }

    fn cells(&self, Findings { key, stats, missing, quantiles }: &Findings) -> Vec<String> {
        let mut cells = Vec::from_iter(key.iter().map(i128::to_string));
        cells.extend([stats.count(), *missing].map(|count| count.to_string()));
        cells.extend([stats.min(), stats.max()].map(|end| self.sample(end)));
        cells.extend([stats.argmin(), stats.argmax()].map(|index| self.place(index)));
        cells.extend(
            [stats.sum().ok(), stats.mean().map(Value::Real), stats.std().map(Value::Real)]
                .map(|own| self.number(own)),
        );
        let quantiles = quantiles.iter().map(|&quantile| self.sample(Some(quantile)));
        match self.style {
            Style::Json => cells.push(list(quantiles)),
            _ => cells.extend(quantiles),
        }
        cells
    }

    fn undefined(&self) -> String {
        match self.style {
            Style::Table => "undefined",
            Style::Json => "null",
            Style::Csv => "",
        }
        .into()
    }

    /// A row-major index as one index an axis.
    fn place(&self, index: Option<usize>) -> String {
        let Some(mut index) = index else { return self.undefined() };
        let mut indices = vec![0; self.shape.len()];
        for (along, len) in indices.iter_mut().zip(self.shape).rev() {
            (*along, index) = (index % len, index / len);
        }
        let text = list(indices.iter().map(usize::to_string));
        if self.style == Style::Csv { format!("\"{text}\"") } else { text }
    }

    fn number(&self, number: Option<Value>) -> String {
        match number {
            Some(Value::Real(real)) if real.is_infinite() && self.style == Style::Json => {
                format!("\"{real}\"")
            }
            Some(Value::Real(real)) if !real.is_nan() => digits(real, DType::F64),
            Some(Value::Integer(integer)) => integer.to_string(),
            Some(Value::Bool(condition)) => u8::from(condition).to_string(),
            _ => self.undefined(),
        }
    }

    /// A number that may be one of the elements. A table shows an `f32` with its own digits.
    fn sample(&self, sample: Option<Value>) -> String {
        match (self.style, self.dtype, sample) {
            (Style::Table, DType::F32, Some(Value::Real(real)))
                if f64::from(real as f32) == real =>
            {
                digits(real, DType::F32)
            }
            _ => self.number(sample),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn object(names: &[String], cells: &[String]) -> String {
    let members =
        Vec::from_iter(names.iter().zip(cells).map(|(name, cell)| format!("\"{name}\": {cell}")));
    format!("{{{}}}", members.join(", "))
}
