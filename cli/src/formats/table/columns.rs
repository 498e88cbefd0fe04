//! Columns picked from a table by name, such as the x, y, z and mass of bodies.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::cell::{Cell, Evidence};
use super::lines::{Row, Rows, find_separator};
use crate::formats::{Format, open_file, tell};
use crate::report::counted;

const NO_ROWS: &str = "it holds no rows of numbers";

/// Reads the columns called `names`, row after row. A header may have them in any letter case and
/// order, among others. A table without one must have just these columns, in this order.
pub fn read_columns(path: &Path, names: &[&str]) -> Result<Vec<f64>> {
    let read = || {
        let file = open_file(path)?;
        let separator = find_separator(&file, Format::of(path).unwrap_or(Format::Csv))?;
        let mut notices = Vec::new();
        let layout = Layout::find(Rows::new(&file, separator)?, names, &mut notices)?;
        let mut evidence = Evidence::default();
        layout.for_each_cell(&file, separator, |text, line, column, name| {
            let cell = evidence.examine(text, line, column)?;
            ensure!(cell.value('.').is_some(), "line {line} has no value for {}", names[name]);
            Ok(())
        })?;
        let (mark, mut values) = (evidence.decimal_mark(separator, &mut notices)?, Vec::new());
        layout.for_each_cell(&file, separator, |text, _, _, _| {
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

/// How many cells a row has, without the empty ones that end it.
fn filled_width(row: &Row) -> usize {
    (0..row.len()).rfind(|&column| !row.cell(column).is_empty()).map_or(0, |last| last + 1)
}

/// Whether a row is such as `,km,km,km,kg`. A label alone is a row whose values are missing.
fn names_units(row: &Row) -> bool {
    let filled = || row.cells().filter(|cell| !cell.is_empty());
    filled().count() > 1 && filled().all(Cell::is_word)
}

impl Layout {
    fn find(mut rows: Rows, names: &[&str], notices: &mut Vec<String>) -> Result<Self> {
        let wanted = names.join(", ");
        let (mut named, mut heading): (Option<Row>, Option<Row>) = (None, None);
        let mut first_data = None;
        while let Some(row) = rows.next_row()? {
            let is_headed = heading.as_ref().is_some_and(|heading| heading.len() == row.len());
            let is_wide = row.len() >= names.len() || is_headed && row.len() > 1;
            if names.iter().all(|name| !candidates(row, name).is_empty()) {
                named = Some(row.clone());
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
            let columns = names.iter().map(column).collect::<Result<_>>()?;
            let units = first_data.filter(|row| row.len() == header.len() && names_units(row));
            notices.extend(units.iter().map(|row| format!("line {} is taken as units", row.line)));
            let first_line = units.map_or(line, |row| row.line) + 1;
            return Ok(Self { first_line, width: (line, filled_width(&header)), columns });
        }
        let first = first_data.context(NO_ROWS)?;
        let (line, width) = (first.line, filled_width(&first));
        let names_some = |row: &Row| names.iter().any(|name| !candidates(row, name).is_empty());
        if let Some(header) = heading
            && filled_width(&header) > 1
            && (names_some(&header) || !header.comment && filled_width(&header) == width)
        {
            let absent = names.iter().find(|name| candidates(&header, name).is_empty());
            let found = header.cells().collect::<Vec<_>>().join(", ");
            bail!(
                "line {} has no column called {}: it has {found}, and {wanted} are needed",
                header.line,
                absent.unwrap_or(&"")
            );
        }
        let margin = first.cells().take_while(|cell| cell.is_empty()).count();
        ensure!(
            width - margin == names.len(),
            "line {line} has {} values, and no header says which are {wanted}",
            width - margin
        );
        Ok(Self { first_line: line, width: (line, width), columns: (margin..width).collect() })
    }

    /// Visits each wanted cell with its line, its column and the index of its name.
    fn for_each_cell(
        &self,
        file: &File,
        separator: u8,
        mut visit: impl FnMut(&str, usize, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, (model, width)) = (Rows::new(file, separator)?, self.width);
        while let Some(row) = rows.next_row()? {
            if row.line < self.first_line || row.comment || row.is_blank() {
                continue;
            }
            ensure!(
                (filled_width(row)..=row.len()).contains(&width),
                "line {} has {}, but line {model} has {width}",
                row.line,
                counted(filled_width(row) as u64, "cell")
            );
            row.refuse_summary()?;
            for (name, &column) in self.columns.iter().enumerate() {
                visit(row.cell(column), row.line, column, name)?;
            }
        }
        Ok(())
    }
}
