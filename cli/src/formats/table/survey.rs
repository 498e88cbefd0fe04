//! The first pass over a grid: where its values are, and what type holds them.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use selp::DType;

use super::cell::{Cell, Evidence};
use super::header::{self, Header};
use super::lines::{Row, Rows};
use super::preamble::{Comments, Preamble};
use crate::formats::{Number, ReadOptions};
use crate::report::counted;

/// The types for whole numbers. A grid takes the first that holds them all.
const WHOLE_TYPES: [DType; 4] = [DType::Bool, DType::I32, DType::I64, DType::U64];

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Values,
    /// It has a heading, and nothing but text under it.
    Labels,
    /// It is the first, and the only one without a heading.
    Index,
    /// Another column is picked.
    Unwanted,
}

/// What a column has held so far. There may be millions, so this is small.
#[derive(Clone, Copy, Default)]
struct Column {
    role: Role,
    has_values: bool,
    has_gaps: bool,
    /// For each of [`WHOLE_TYPES`], whether a value lies outside it.
    exceeds: [bool; 4],
}

#[derive(Default)]
pub struct Survey {
    pub rows: usize,
    pub evidence: Evidence,
    /// The first row of values.
    pub first: Row,
    /// Where the header is, by `--header` or by the heading that is picked.
    given: Option<Header>,
    /// Whether `--header` said so.
    is_stated: bool,
    /// The cell of the header that has the heading.
    picked: Option<usize>,
    preamble: Preamble,
    comments: Comments,
    /// Whether each row starts with a name for which the header has no cell.
    has_row_names: bool,
    columns: Vec<Column>,
    /// The first line since the last row that might be blank or might be missing values.
    gap: Option<usize>,
    /// Whether there are such lines between the header and the first row.
    has_gap_above: bool,
    /// What the first column counts the rows from, if it does.
    index_from: Option<usize>,
}

/// Whether a row is `""`, as pandas writes a missing value in a single column.
fn is_quoted_gap(row: &Row) -> bool {
    !row.comment && row.len() == 1 && row.is_blank()
}

/// Whether a line below the header is a row of a grid whose lines have `width` cells.
pub fn holds_values(row: &Row, width: usize) -> bool {
    !row.comment && (!row.is_blank() || is_quoted_gap(row) && width == 1)
}

impl Survey {
    /// `start` gives the rows from the top of the file, each time that it is called.
    pub fn of(start: impl Fn() -> Result<Rows>, options: &ReadOptions) -> Result<Self> {
        let find = |heading| header::find(start()?, heading, options.header);
        let (line, picked) = options.heading.as_deref().map(find).transpose()?.unzip();
        let (given, is_stated) =
            (line.map(Header::Line).or(options.header), options.header.is_some());
        let take = |trusts_header| {
            let (mut rows, mut survey) =
                (start()?, Self { given, is_stated, picked, ..Self::default() });
            while let Some(row) = rows.next_row()? {
                survey.visit(row, trusts_header)?;
            }
            anyhow::Ok(survey)
        };
        if given.is_some() {
            return take(true);
        }
        // What seemed a header over labelled rows may be a preamble, such as `year,2020`.
        take(true).or_else(|error| {
            let skips_no_row = |survey: &Self| {
                let could_be_row = |row: &Row| row.len() == survey.width() && row.has_numbers();
                survey.has_values() && !survey.preamble.header.as_ref().is_some_and(could_be_row)
            };
            take(false).ok().filter(skips_no_row).ok_or(error)
        })
    }

    fn has_values(&self) -> bool {
        self.columns.iter().any(|column| column.has_values)
    }

    /// Cells in a row of the file.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    fn heading(&self, column: usize) -> Option<&str> {
        let (header, shift) = (self.preamble.header.as_ref()?, usize::from(self.has_row_names));
        (header.len() + shift == self.width())
            .then(|| column.checked_sub(shift).map_or("", |cell| header.cell(cell)))
    }

    fn visit(&mut self, row: &Row, trusts_header: bool) -> Result<()> {
        let is_above = matches!(self.given, Some(Header::Line(line)) if row.line <= line);
        if !is_above {
            self.comments.visit(row, self.rows > 0);
        }
        let has_begun = if self.given.is_some() { self.rows > 0 } else { self.has_values() };
        if !has_begun && !row.is_blank() && self.preamble.takes(row, self.given, trusts_header) {
            (self.rows, self.gap, self.has_gap_above) = (0, None, false);
            self.columns.clear();
            return Ok(());
        }
        if self.rows == 0 {
            if is_above || !holds_values(row, 1) {
                self.has_gap_above |= !is_above && !row.comment && row.len() > 1;
                return Ok(());
            }
            self.begin(row)?;
        }
        if holds_values(row, self.width()) {
            return self.visit_values(row);
        }
        if !row.comment && (row.len() > 1 || self.width() == 1) {
            self.gap.get_or_insert(row.line);
        }
        Ok(())
    }

    /// Gives each column its role, by the first row and the header.
    fn begin(&mut self, first: &Row) -> Result<()> {
        let (header, width) = (self.preamble.header.as_ref(), first.len());
        if let Some(Header::Line(line)) = self.given {
            ensure!(header.is_some_and(|row| row.line == line), "line {line} has no headings");
        }
        self.has_row_names = header.is_some_and(|header| {
            let is_named = self.is_stated && !first.cell(width - 1).is_empty()
                || Cell::is_word(first.cell(0)) && header.line + 1 == first.line;
            header::has_quoted_row_name(header, first) || header.len() + 1 == width && is_named
        });
        (self.first, self.columns) = (first.clone(), vec![Column::default(); width]);
        self.index_from = first.cell(0).parse().ok().filter(|&start| start <= 1);

        let shift = usize::from(self.has_row_names);
        if let Some((header, picked)) = header.zip(self.picked) {
            ensure!(
                picked + shift < width
                    && (header.len() + shift >= width || first.filled_len() <= header.len()),
                "line {} has {}, but line {} has {}",
                header.line,
                counted(header.len() as u64, "heading"),
                first.line,
                counted(width as u64, "cell")
            );
        }
        let is_headed = |column| self.heading(column).is_some_and(|text| !text.is_empty());
        let has_index = self.heading(0) == Some("")
            && !self.preamble.heads_first_column(width)
            && (1..width).all(|column| is_headed(column) || first.cell(column).is_empty());
        let takes_labels = self.heading(0).is_some() || self.given.is_some();
        for (index, (column, text)) in self.columns.iter_mut().zip(first.cells()).enumerate() {
            column.role = match index {
                _ if self.picked.is_some_and(|picked| picked + shift != index) => Role::Unwanted,
                _ if takes_labels && Cell::classify(text) == Cell::Text => Role::Labels,
                0 if has_index && width > 1 => Role::Index,
                _ => Role::Values,
            };
        }
        Ok(())
    }

    fn visit_values(&mut self, row: &Row) -> Result<()> {
        let (line, first_line, width) = (row.line, self.first.line, self.width());
        if let Some(gap) = self.gap {
            bail!(
                "line {gap} has no values, and may be a blank row or a row of missing ones: \
                 delete it, or write NA in its cells"
            );
        }
        ensure!(
            row.len() == width,
            "line {line} has {}, but line {first_line} has {width}",
            counted(row.len() as u64, "cell")
        );
        self.index_from =
            self.index_from.filter(|from| row.cell(0).parse() == Ok(from + self.rows));
        self.rows += 1;
        if self.columns.iter().any(|column| column.role != Role::Values) {
            row.refuse_summary()?;
        }
        for (index, (text, column)) in row.cells().zip(&mut self.columns).enumerate() {
            match column.role {
                Role::Values => column.add(self.evidence.examine(text, line, index)?),
                // Above a number, the first row's text was a mistake and no label.
                Role::Labels if Cell::classify(text).value('.').is_some() => {
                    self.evidence.examine(self.first.cell(index), first_line, index)?;
                }
                // It can still show which mark is the decimal one.
                Role::Index | Role::Unwanted
                    if matches!(Cell::classify(text), Cell::Marked(..)) =>
                {
                    self.evidence.examine(text, line, index)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The columns of the array, once every row is visited. What is left out goes in `notices`.
    pub fn conclude(&self, separator: u8, notices: &mut Vec<String>) -> Result<Vec<usize>> {
        let first_line = self.first.line;
        if let Some(header) = self.preamble.header.as_ref().filter(|row| !row.comment) {
            let are_whole = !self.columns.iter().any(Column::has_reals);
            ensure!(
                (header.len(), self.width(), separator) != (1, 2, b',')
                    || !are_whole
                    || header.line + 1 < first_line
                    || self.first.starts_quoted && self.has_row_names
                    || self.columns[0].role == Role::Labels,
                "line {} names one column, so the commas below it may be decimal commas: \
                 name both columns, or use decimal points",
                header.line
            );
        }
        self.preamble.add_notices(&self.first, self.is_stated, notices);
        notices.extend(self.doubt().filter(|_| self.given.is_none()));
        notices.extend(self.comments.notice(self.width()));
        if self.has_gap_above {
            notices.push(format!("the empty rows above line {first_line} are left out"));
        }
        if let Some(line) = self.gap.filter(|_| self.width() > 1) {
            notices.push(format!("the empty rows from line {line} on are left out"));
        }
        let kept = self.kept_columns(notices);
        ensure!(kept.iter().any(|&column| self.columns[column].has_values), "it holds no numbers");
        Ok(kept)
    }

    /// The notice for a first row or column that is read as values, and may be none.
    fn doubt(&self) -> Option<String> {
        let header = self.preamble.header.as_ref().filter(|row| !row.comment);
        // Many a single column starts with 0, but one of reals would spell it `0.0`.
        let could_be_headed = self.width() > 1 || self.columns.iter().any(Column::has_reals);
        // Of two rows of headings, the lower may be years, or pandas's numbers.
        let is_second =
            header::names_years(&self.first) || header::numbers_the_columns(&self.first);
        if self.rows == 0 || self.heading(0).is_some() && !is_second {
            return None;
        }
        let short = header.filter(|row| {
            (row.line + 1, row.len() + 1) == (self.first.line, self.first.filled_len())
                && (row.len() > 1 || self.index_from.is_some())
        });
        let of_column = short.map(|Row { line, .. }| {
            format!(
                "line {line} has one cell fewer than the rows, so column 1 may name them: \
                 it is read as values, and --header {line} leaves it out"
            )
        });
        header::doubt_about(&self.first).filter(|_| could_be_headed && self.rows > 1).or(of_column)
    }

    fn kept_columns(&self, notices: &mut Vec<String>) -> Vec<usize> {
        const MOST_SHOWN: usize = 8;
        let is_used = |&column: &usize| {
            let is_headed = self.heading(column).is_some_and(|text| !text.is_empty());
            self.columns[column].has_values || is_headed
        };
        let all = 0..self.width();
        let (first, last) = (all.clone().find(is_used), all.clone().rfind(is_used));
        let counts = self.index_from.is_some() && self.heading(0) == Some("") && last > Some(0);
        let mut left_out = BTreeMap::<_, (usize, Vec<String>)>::new();
        let kept = all.filter(|&column| {
            let reason = match self.columns[column].role {
                Role::Unwanted => return false,
                Role::Labels => ("holds text", "hold text"),
                _ if column == 0 && counts => ("numbers the rows", ""),
                Role::Index => ("has no heading, as an index of the rows has none", ""),
                Role::Values if (first..=last).contains(&Some(column)) => return true,
                Role::Values => ("is empty", "are empty"),
            };
            let (count, shown) = left_out.entry(reason).or_default();
            *count += 1;
            shown.extend((*count <= MOST_SHOWN).then(|| (column + 1).to_string()));
            false
        });
        let kept = kept.collect();
        notices.extend(left_out.into_iter().map(|((of_one, of_many), (count, shown))| {
            let (shown, more) = (shown.join(", "), if count > MOST_SHOWN { ", …" } else { "" });
            match count {
                1 => format!("column {shown} {of_one}, and is left out"),
                _ => format!("{count} columns {of_many}, and are left out: {shown}{more}"),
            }
        }));
        kept
    }

    pub fn has_gaps(&self, columns: &[usize]) -> bool {
        columns.iter().any(|&column| self.columns[column].has_gaps)
    }

    /// The types for whole numbers that hold every value of these columns.
    pub fn whole_types(&self, columns: &[usize]) -> impl Iterator<Item = DType> {
        let holds = |&nth: &usize| columns.iter().all(|&column| !self.columns[column].exceeds[nth]);
        (0..WHOLE_TYPES.len()).filter(holds).map(|nth| WHOLE_TYPES[nth])
    }
}

impl Column {
    fn add(&mut self, cell: Cell) {
        self.has_values |= cell != Cell::Empty;
        match cell {
            Cell::Empty | Cell::Missing => self.has_gaps = true,
            Cell::Plain(number @ Number::Integer(_)) => {
                for (exceeds, dtype) in self.exceeds.iter_mut().zip(WHOLE_TYPES) {
                    *exceeds = *exceeds || number.fit(dtype).is_none();
                }
            }
            _ => self.exceeds = [true; 4],
        }
    }

    fn has_reals(&self) -> bool {
        self.exceeds == [true; 4]
    }
}
