//! From a cell's text to a number, whichever decimal mark the file uses.

use anyhow::{Result, bail};

use crate::formats::Number;

/// What is written for a missing value by R, Excel and databases.
const MISSING: [&str; 6] = ["na", "n/a", "#n/a", "null", "none", "nodata"];

/// What can be told from one cell alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Missing,
    /// The same number under either decimal mark.
    Plain(Number),
    /// A number only under this decimal mark.
    Marked(char, Number),
    /// Such as `1,234`, a fraction or thousands.
    Ambiguous {
        with_point: Number,
        with_comma: Number,
    },
    Text,
}

impl Cell {
    pub fn classify(text: &str) -> Self {
        if text.is_empty() {
            return Self::Empty;
        }
        // Most cells are plain, and a point among other than three decimals groups no thousands.
        if let Some(number) = Number::parse(text) {
            match text.split_once('.') {
                None => return Self::Plain(number),
                Some((_, decimals)) if decimals.len() != 3 => return Self::Marked('.', number),
                Some(_) => {}
            }
        }
        match (parse(text, '.'), parse(text, ',')) {
            (Some(number), Some(_)) if !text.contains(['.', ',']) => Self::Plain(number),
            (Some(with_point), Some(with_comma)) => Self::Ambiguous { with_point, with_comma },
            (Some(number), None) => Self::Marked('.', number),
            (None, Some(number)) => Self::Marked(',', number),
            _ if MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) => Self::Missing,
            _ => Self::Text,
        }
    }

    /// Whether text could be a title, a heading or a label.
    pub fn is_word(text: &str) -> bool {
        Self::classify(text) == Self::Text && !Self::is_mistyped_number(text)
    }

    /// Whether text that is no number was surely meant as one, like `1.2.3`, `<0.5` or `12 kg`.
    fn is_mistyped_number(text: &str) -> bool {
        let digits = text.matches(char::is_numeric).count();
        let start = text.trim_start_matches(|letter| "-+.$€£(<>≤≥~≈ ".contains(letter));
        let numeric = start.starts_with(char::is_numeric);
        numeric && text.chars().filter(|letter| letter.is_alphabetic()).count() <= digits.min(2)
            || text.starts_with('#')
    }

    /// The value under the file's decimal mark, or `None` for a missing one.
    pub fn value(self, mark: char) -> Option<Number> {
        match self {
            Self::Plain(number) | Self::Marked(_, number) => Some(number),
            Self::Ambiguous { with_point, .. } if mark == '.' => Some(with_point),
            Self::Ambiguous { with_comma, .. } => Some(with_comma),
            Self::Empty | Self::Missing | Self::Text => None,
        }
    }
}

/// Reads a number with this decimal mark, and perhaps its thousands in groups.
fn parse(text: &str, mark: char) -> Option<Number> {
    if (mark == '.' || !text.contains('.'))
        && let Some(number) = Number::parse(text)
    {
        return Some(number);
    }
    // Such a comma parts cells.
    if text.ends_with(',') {
        return None;
    }
    let text = text.replace('\u{2212}', "-");
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
    let parts_groups = |letter| ".,' \u{a0}\u{202f}\u{2019}".contains(letter);
    if whole.contains(parts_groups) {
        let mut groups = whole.split(parts_groups);
        let first = groups.next()?;
        let sound = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups.all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()));
        sound.then_some(())?;
    }
    let sign = &text[..text.len() - unsigned.len()];
    let point = if unsigned.contains(mark) { "." } else { "" };
    // Fortran writes `1.5D+03`.
    let fraction = fraction.replace(['D', 'd'], "e");
    Number::parse(&[sign, &whole.replace(parts_groups, ""), point, &fraction].concat())
}

/// What the cells of a file say about its decimal mark, with the first line that says so.
#[derive(Default)]
pub struct Evidence {
    point: Option<(usize, String)>,
    comma: Option<(usize, String)>,
    ambiguous_point: Option<(usize, String)>,
    ambiguous_comma: Option<(usize, String)>,
    /// A whole number with a space in it.
    spaced: Option<(usize, String)>,
    has_columns: bool,
}

impl Evidence {
    /// Classifies a cell that has to be a number or missing. Columns count from 0.
    pub fn examine(&mut self, text: &str, line: usize, column: usize) -> Result<Cell> {
        let cell = Cell::classify(text);
        self.has_columns |= column > 0;
        let slot = match cell {
            Cell::Text => {
                let shown: String = text.chars().take(40).collect();
                bail!("line {line}, column {}: {shown:?} is not a number", column + 1)
            }
            Cell::Marked('.', _) => &mut self.point,
            Cell::Marked(..) => &mut self.comma,
            Cell::Ambiguous { .. } if text.contains(',') => &mut self.ambiguous_comma,
            Cell::Ambiguous { .. } => &mut self.ambiguous_point,
            Cell::Plain(_) if text.contains(' ') => &mut self.spaced,
            _ => return Ok(cell),
        };
        slot.get_or_insert_with(|| (line, text.into()));
        Ok(cell)
    }

    /// A doubt that is too slight for an error goes in `notices`.
    pub fn decimal_mark(self, separator: u8, notices: &mut Vec<String>) -> Result<char> {
        // Spreadsheets part cells with semicolons just where the comma is the decimal mark.
        let (usual, doubt, slight_doubt) = match separator {
            b';' => (',', self.ambiguous_point, None),
            b',' => ('.', self.ambiguous_comma, None),
            _ => ('.', self.ambiguous_comma, self.ambiguous_point),
        };
        match (self.point, self.comma, doubt) {
            (Some((line, point)), Some((other, comma)), _) => bail!(
                "line {line} has a decimal point ({point}) and line {other} a decimal comma \
                 ({comma}): use one or the other"
            ),
            (Some(_), None, _) => Ok('.'),
            (None, Some(_), _) => Ok(','),
            (None, None, Some((line, text))) => bail!(
                "line {line}: {text} may have decimals or thousands: save the file with commas \
                 between cells, decimal points, and no thousands separators"
            ),
            (None, None, None) => {
                // In `1 100,125`, the space may part the cells and the comma mark decimals.
                if let Some((line, text)) =
                    self.spaced.filter(|_| separator == b',' && self.has_columns)
                {
                    bail!(
                        "line {line}: {text} may be two numbers or thousands: part the cells with semicolons"
                    );
                }
                notices.extend(slight_doubt.map(|(line, text)| {
                    format!("line {line}: {text} is taken to have decimals, and not thousands")
                }));
                Ok(usual)
            }
        }
    }
}
