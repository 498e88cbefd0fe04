//! Text to tokens.

use super::source::{Outcome, Span, fault};

/// Longer symbols come before those that they start with.
const SYMBOLS: &[&str] = &[
    "**", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "/", "%", "&",
    "|", "!", "?", ":", "=", "(", ")", ",", "{", "}",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    Name,
    Number(Literal),
    Symbol(&'static str),
    /// A `;`, or a new line outside parentheses.
    Separator,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal {
    /// Written as an integer, and at most `u64::MAX`.
    Whole(u64),
    /// Rounded to each precision straight from its digits.
    Real(f32, f64),
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}

/// The tokens, the last of which is [`Token::End`].
pub(super) fn tokens(text: &str) -> Outcome<Vec<(Token, Span)>> {
    let (mut tokens, mut start, mut depth) = (Vec::new(), 0, 0usize);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let len_while =
            |goes_on: fn(char) -> bool| rest.find(|c| !goes_on(c)).unwrap_or(rest.len());
        let (token, len) = if first == '#' {
            (None, len_while(|c| c != '\n'))
        } else if first == ';' || (first == '\n' && depth == 0) {
            (Some(Token::Separator), 1)
        } else if first.is_whitespace() {
            (None, first.len_utf8())
        } else if starts_name(first) {
            (Some(Token::Name), len_while(continues_name))
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            let word = &rest[..number_len(rest)];
            let Some(literal) = literal(word) else {
                return fault(&(start..start + word.len()), "this is not a number");
            };
            (Some(Token::Number(literal)), word.len())
        } else if let Some(&symbol) = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
            depth = (depth + usize::from(symbol == "(")).saturating_sub(usize::from(symbol == ")"));
            (Some(Token::Symbol(symbol)), symbol.len())
        } else {
            return fault(&(start..start + first.len_utf8()), stray(first));
        };
        tokens.extend(token.map(|token| (token, start..start + len)));
        start += len;
    }
    let end = tokens.last().map_or(0, |(_, span)| span.end);
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn stray(character: char) -> String {
    match character {
        '^' => "`^` is not an operator: write `a ** b` for a power, or `xor(a, b)`".into(),
        '~' => {
            "`~` is not an operator: write `!a` to negate a condition, or `xor(a, -1)` to flip bits"
                .into()
        }
        '−' | '–' => format!("`{character}` is a dash: write the minus sign `-`"),
        _ => format!("unexpected character {character:?}"),
    }
}

/// Letters that follow the digits count too, so that `2x` is one bad number.
fn number_len(text: &str) -> usize {
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let ends = |&(at, c): &(usize, char)| {
        let signs_exponent =
            "+-".contains(c) && !is_hexadecimal && text[..at].ends_with(['e', 'E']);
        !(continues_name(c) || c == '.' || signs_exponent)
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

fn literal(word: &str) -> Option<Literal> {
    for (prefixes, radix) in [(["0x", "0X"], 16), (["0b", "0B"], 2)] {
        if let Some(digits) = prefixes.iter().find_map(|prefix| word.strip_prefix(prefix)) {
            return u64::from_str_radix(digits, radix).ok().map(Literal::Whole);
        }
    }
    let real = || Some(Literal::Real(word.parse().ok()?, word.parse().ok()?));
    word.parse().ok().map(Literal::Whole).or_else(real)
}
