//! Columns picked from a table by name, such as the x, y, z and mass of bodies.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::cell::{Cell, Evidence};
use super::header::{self, Header, names_units};
use super::lines::{Dialect, Row, Rows, find_separator};
use super::preamble::Comments;
use crate::formats::{Format, open_file, tell};
use crate::report::counted;

const NO_ROWS: &str = "it holds no rows of numbers";

/// Reads the columns called `names`, row after row. A header may have them in any letter case and
/// order, among others. A table without one must have just these columns, in this order.
pub fn read_columns(path: &Path, names: &[&str], header: Option<Header>) -> Result<Vec<f64>> {
    let read = || {
        let file = open_file(path)?;
        let separator = find_separator(&file, Format::of(path).unwrap_or(Format::Csv))?;
        let (dialect, mut notices) = (Dialect { separator, has_truths: false }, Vec::new());
        let layout = Layout::find(Rows::new(&file, dialect)?, names, header, &mut notices)?;
        let mut evidence = Evidence::default();
        let comments = layout.for_each_cell(&file, dialect, |text, line, column, name| {
            let cell = evidence.examine(text, line, column)?;
            ensure!(cell.value('.').is_some(), "line {line} has no value for {}", names[name]);
            Ok(())
        })?;
        notices.extend(comments.notice(layout.width.1));
        let (mark, mut values) = (evidence.decimal_mark(separator, &mut notices)?, Vec::new());
        layout.for_each_cell(&file, dialect, |text, _, _, _| {
            values.push(Cell::classify(text).value(mark).map_or(f64::NAN, |value| value.to_f64()));
            Ok(())
        })?;
        ensure!(!values.is_empty(), NO_ROWS);
        tell(path, &notices);
        anyhow::Ok(values)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A heading without its unit or letter case: `Mass (kg)` is `mass`.
fn stem(heading: &str) -> String {
    heading.split(['(', '[', '/']).next().unwrap_or_default().trim().to_lowercase()
}

/// The columns that a heading may name: by the whole of it, or else by its stem or initial.
fn candidates(header: &Row, name: &str) -> Vec<usize> {
    let rules: [&dyn Fn(&str) -> bool; 3] = [
        &|heading| heading.eq_ignore_ascii_case(name),
        &|heading| stem(heading) == name,
        &|heading| stem(heading) == name[..1],
    ];
    let matching = |rule: &&dyn Fn(&str) -> bool| {
        (0..header.len()).filter(|&column| rule(header.cell(column))).collect::<Vec<_>>()
    };
    rules.iter().map(matching).find(|columns| !columns.is_empty()).unwrap_or_default()
}

struct Layout {
    first_line: usize,
    /// The line that sets how many cells a row has, and that number.
    width: (usize, usize),
    /// The column of each name.
    columns: Vec<usize>,
}

impl Layout {
    fn find(
        mut rows: Rows,
        names: &[&str],
        given: Option<Header>,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let wanted = names.join(", ");
        let (mut named, mut heading): (Option<Row>, Option<Row>) = (None, None);
        // A header that is only numbers names nothing, so the columns under it go by their order.
        let (mut first_data, mut numbered) = (None, None::<Row>);
        while let Some(row) = rows.next_row()? {
            let is_headed = heading.as_ref().is_some_and(|heading| heading.len() == row.len());
            let is_wide = row.len() >= names.len() || is_headed && row.len() > 1;
            let (is_above, is_header) = match given {
                Some(Header::Line(line)) => (row.line < line, row.line == line),
                Some(Header::Absent) => (false, false),
                None => (false, named.is_none() && header::numbers_the_columns(row)),
            };
            if is_above {
                continue;
            } else if names.iter().all(|name| !candidates(row, name).is_empty()) {
                named = Some(row.clone());
            } else if is_header && row.looks_like_data() {
                (numbered, heading) = (Some(row.clone()), None);
            } else if row.is_blank() || row.comment && named.is_some() {
                continue;
            } else if named.is_some() || row.looks_like_data() && is_wide {
                first_data = Some(row.clone());
                break;
            } else {
                ensure!(
                    !row.looks_like_data() || row.line == 1 && row.len() == 1,
                    "line {} has {}, and {wanted} need {}",
                    row.line,
                    counted(row.len() as u64, "cell"),
                    names.len()
                );
                heading = Some(row.clone());
            }
        }

        if let Some(header) = named {
            let line = header.line;
            let column = |name: &&str| match candidates(&header, name)[..] {
                [column] => Ok(column),
                _ => bail!("line {line} has more than one column called {name}"),
            };
            let has_row_names =
                first_data.as_ref().is_some_and(|row| header::has_quoted_row_name(&header, row));
            let shift = usize::from(has_row_names);
            let columns =
                names.iter().map(|name| Ok(column(name)? + shift)).collect::<Result<_>>()?;
            let units = first_data.filter(|row| row.len() == header.len() && names_units(row));
            notices.extend(units.iter().map(|row| format!("line {} is taken as units", row.line)));
            let first_line = units.map_or(line, |row| row.line) + 1;
            return Ok(Self { first_line, width: (line, header.filled_len() + shift), columns });
        }
        let first = first_data.context(NO_ROWS)?;
        let (line, width) = (first.line, first.filled_len());
        let names_some = |row: &Row| names.iter().any(|name| !candidates(row, name).is_empty());
        if let Some(header) = heading
            && header.filled_len() > 1
            && (names_some(&header) || !header.comment && header.filled_len() == width)
        {
            let absent = names.iter().find(|name| candidates(&header, name).is_empty());
            let found = header.cells().collect::<Vec<_>>().join(", ");
            bail!(
                "line {} has no column called {}: it has {found}, and {wanted} are needed",
                header.line,
                absent.unwrap_or(&"")
            );
        }
        // Under a header, an index has no heading. Without one, a margin has no values.
        let margin = numbered.as_ref().unwrap_or(&first).cells().take_while(|cell| cell.is_empty());
        let margin = margin.count().min(width);
        match numbered.filter(|_| given.is_none()) {
            Some(Row { line, .. }) => notices.push(format!(
                "line {line} numbers the columns and column 1 the rows, so both are left out"
            )),
            None => notices.extend(header::doubt_about(&first).filter(|_| given.is_none())),
        }
        ensure!(
            width - margin == names.len(),
            "line {line} has {} values, and no header says which are {wanted}",
            width - margin
        );
        Ok(Self { first_line: line, width: (line, width), columns: (margin..width).collect() })
    }

    /// Visits each wanted cell with its line, its column and the index of its name. Gives the
    /// comments that it passed.
    fn for_each_cell(
        &self,
        file: &File,
        dialect: Dialect,
        mut visit: impl FnMut(&str, usize, usize, usize) -> Result<()>,
    ) -> Result<Comments> {
        let mut comments = Comments::default();
        let (mut rows, (model, width)) = (Rows::new(file, dialect)?, self.width);
        while let Some(row) = rows.next_row()? {
            comments.visit(row, false);
            if row.line < self.first_line || row.comment || row.is_blank() {
                continue;
            }
            ensure!(
                (row.filled_len()..=row.len()).contains(&width),
                "line {} has {}, but line {model} has {width}",
                row.line,
                counted(row.filled_len() as u64, "cell")
            );
            row.refuse_summary()?;
            for (name, &column) in self.columns.iter().enumerate() {
                visit(row.cell(column), row.line, column, name)?;
            }
        }
        Ok(comments)
    }
}
