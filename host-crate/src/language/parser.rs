//! Tokens to statements, each in postfix order so that nothing later needs recursion.

use super::lexer::{self, Literal, Token};
use super::source::{Outcome, Span, fault};
use super::spellings::KEYWORDS;

/// Of parentheses, calls, signs, powers and middle arms of `?:`.
const MOST_NESTING: usize = 100;
const MOST_TOKENS: usize = 20_000;
const MOST_NESTED_LOOPS: usize = 8;

const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];
/// The binary operators that group to the left, from loosest to tightest.
const LEVELS: &[&[&str]] =
    &[&["||"], &["&&"], COMPARISONS, &["|"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
const COMPARISON_LEVEL: usize = 2;
const SHIFT_LEVEL: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// Where its first token is.
    pub start: usize,
    pub name: Option<Span>,
    /// Its value, or the count of a loop.
    pub items: Vec<Item>,
    pub repeat: Option<Box<Repeat>>,
}

#[derive(Clone, Debug)]
pub(super) struct Repeat {
    /// All before the `{`.
    pub header: Span,
    pub until: Option<Vec<Item>>,
    pub body: Vec<Statement>,
}

/// Takes its operands from the items before it.
#[derive(Clone, Debug)]
pub(super) struct Item {
    pub kind: ItemKind,
    /// The number, name or operator itself.
    pub span: Span,
    /// That, with the parentheses of a call or around a group.
    pub extent: Span,
}

#[derive(Clone, Debug)]
pub(super) enum ItemKind {
    Number(Literal),
    Name,
    Unary(&'static str),
    Binary(&'static str),
    Select,
    /// Its last arguments are the values of its `keywords`.
    Call {
        arguments: usize,
        keywords: Vec<Span>,
    },
    /// A keyword's value that is a word of the language, such as `wrap`, and not a name.
    Word,
    /// `lookup`, whose first argument is the name of a table rather than a value.
    Lookup {
        table: Span,
    },
}

impl ItemKind {
    pub fn operand_count(&self) -> usize {
        match *self {
            Self::Number(_) | Self::Name | Self::Word => 0,
            Self::Unary(_) | Self::Lookup { .. } => 1,
            Self::Binary(_) => 2,
            Self::Select => 3,
            Self::Call { arguments, .. } => arguments,
        }
    }
}

pub(super) fn parse(text: &str) -> Outcome<Vec<Statement>> {
    let tokens = lexer::tokens(text)?;
    let mut counted =
        tokens.iter().filter(|(token, _)| !matches!(token, Token::Separator | Token::End));
    if let Some((_, span)) = counted.nth(MOST_TOKENS) {
        return fault(
            span,
            format!(
                "the program is too long: it may have {MOST_TOKENS} names, numbers and symbols"
            ),
        );
    }
    let mut parser = Parser { text, tokens, next: 0, depth: 0, items: Vec::new() };
    let statements = parser.statements(0)?;
    if parser.peek() != Token::End {
        return fault(&parser.here(), "this `}` closes no loop");
    }
    match statements.last().and_then(|last| last.repeat.as_ref()) {
        Some(last) => {
            fault(&last.header, "a loop cannot be the last statement: name the result after it")
        }
        None => Ok(statements),
    }
}

struct Parser<'text> {
    text: &'text str,
    tokens: Vec<(Token, Span)>,
    next: usize,
    depth: usize,
    items: Vec<Item>,
}

impl Parser<'_> {
    fn peek(&self) -> Token {
        self.tokens[self.next].0
    }

    fn here(&self) -> Span {
        self.tokens[self.next].1.clone()
    }

    /// Takes the next token if it is one of `symbols`.
    fn eat(&mut self, symbols: &[&str]) -> Option<(&'static str, Span)> {
        let Token::Symbol(symbol) = self.peek() else { return None };
        let span = symbols.contains(&symbol).then(|| self.here())?;
        self.next += 1;
        Some((symbol, span))
    }

    fn push(&mut self, kind: ItemKind, span: Span) {
        self.items.push(Item { kind, extent: span.clone(), span });
    }

    fn expected<T>(&self, what: &str) -> Outcome<T> {
        let found = &self.text[self.here()];
        let message = match found {
            "" => format!("expected {what}, but the program ends"),
            "\n" => format!("expected {what}, but the line ends; only parentheses continue a line"),
            "=" => format!("expected {what}, not `=`; to compare, write `==`"),
            "and" => format!("expected {what}, not `and`; write `&&`"),
            "or" => format!("expected {what}, not `or`; write `||`"),
            "if" => format!("expected {what}, not `if`; write `condition ? a : b`"),
            _ => format!("expected {what}, not `{}`", found.chars().take(40).collect::<String>()),
        };
        fault(&self.here(), message)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Outcome<()>) -> Outcome<()> {
        if self.depth == MOST_NESTING {
            return fault(
                &self.here(),
                format!("the expression is nested more than {MOST_NESTING} deep"),
            );
        }
        self.depth += 1;
        parse(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Those up to a `}` or the end, inside so many loops.
    fn statements(&mut self, loops: usize) -> Outcome<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            let line = self.tokens[self.next..].iter().map(|&(token, _)| token);
            let mut line =
                line.take_while(|token| !matches!(token, Token::Separator | Token::Symbol("}")));
            match self.peek() {
                Token::End | Token::Symbol("}") => return Ok(statements),
                Token::Separator => self.next += 1,
                // Without a brace, `repeat` is a name like any other.
                _ if &self.text[self.here()] == "repeat"
                    && line.any(|token| token == Token::Symbol("{")) =>
                {
                    statements.push(self.repeat(loops)?);
                }
                _ => statements.push(self.statement()?),
            }
        }
    }

    fn repeat(&mut self, loops: usize) -> Outcome<Statement> {
        let start = self.here().start;
        if loops == MOST_NESTED_LOOPS {
            return fault(
                &self.here(),
                format!("loops are nested more than {MOST_NESTED_LOOPS} deep"),
            );
        }
        let after_word = |parser: &mut Self| {
            parser.next += 1;
            parser.expression().map(|()| std::mem::take(&mut parser.items))
        };
        let items = after_word(self)?;
        let until = (&self.text[self.here()] == "until").then(|| after_word(self)).transpose()?;
        let header = start..self.tokens[self.next - 1].1.end;
        let Some((_, open)) = self.eat(&["{"]) else {
            return self.expected(if until.is_none() { "`until` or `{`" } else { "`{`" });
        };
        let body = self.statements(loops + 1)?;
        if self.eat(&["}"]).is_none() {
            return fault(&open, "this `{` is never closed");
        }
        Ok(Statement {
            start,
            name: None,
            items,
            repeat: Some(Box::new(Repeat { header, until, body })),
        })
    }

    fn statement(&mut self) -> Outcome<Statement> {
        let is_assignment =
            self.peek() == Token::Name && self.tokens[self.next + 1].0 == Token::Symbol("=");
        let start = self.here().start;
        let name = is_assignment.then(|| self.here());
        self.next += if is_assignment { 2 } else { 0 };
        self.expression()?;
        match self.peek() {
            Token::Separator | Token::End | Token::Symbol("}") => {
                Ok(Statement { start, name, items: std::mem::take(&mut self.items), repeat: None })
            }
            _ if self.text[start..].split_whitespace().next() == Some("repeat")
                && name.is_none() =>
            {
                fault(
                    &self.here(),
                    "a loop has its `{` on the line of its `repeat`, as in `repeat 8 {`",
                )
            }
            _ => self.expected("an operator, `;` or a new line"),
        }
    }

    /// A chain of `?:` is a loop, so that a long list of cases counts as no nesting.
    fn expression(&mut self) -> Outcome<()> {
        let mut questions = Vec::new();
        self.binary(0)?;
        while let Some((_, question)) = self.eat(&["?"]) {
            self.nested(Self::expression)?;
            if self.eat(&[":"]).is_none() {
                return self.expected("the `:` of a `?`");
            }
            self.binary(0)?;
            questions.push(question);
        }
        questions.into_iter().rev().for_each(|question| self.push(ItemKind::Select, question));
        Ok(())
    }

    /// Operands joined by the operators of level `loosest` and tighter.
    fn binary(&mut self, loosest: usize) -> Outcome<()> {
        self.unary()?;
        while let Some((level, (symbol, span))) =
            (loosest..LEVELS.len()).find_map(|level| Some((level, self.eat(LEVELS[level])?)))
        {
            if level == COMPARISON_LEVEL {
                self.right_of_comparison()?;
            } else {
                self.binary(level + 1)?;
            }
            self.push(ItemKind::Binary(symbol), span);
        }
        Ok(())
    }

    /// Refuses the forms that other languages read in different ways.
    fn right_of_comparison(&mut self) -> Outcome<()> {
        self.binary(SHIFT_LEVEL)?;
        if let Some((symbol, span)) = self.eat(&["&", "|"]) {
            let advice = "join conditions with `&&` or `||`, or add parentheses";
            return fault(
                &span,
                format!("`{symbol}` to the right of a comparison is ambiguous: {advice}"),
            );
        }
        match self.eat(COMPARISONS) {
            Some((_, span)) => fault(
                &span,
                "comparisons do not chain: join them with `&&`, as in `0 < a && a < 5`",
            ),
            None => Ok(()),
        }
    }

    fn unary(&mut self) -> Outcome<()> {
        if let Some((symbol, span)) = self.eat(&["-", "!"]) {
            self.nested(Self::unary)?;
            self.push(ItemKind::Unary(symbol), span);
            return Ok(());
        }
        self.primary()?;
        if let Some((symbol, span)) = self.eat(&["**"]) {
            self.nested(Self::unary)?;
            self.push(ItemKind::Binary(symbol), span);
        }
        Ok(())
    }

    fn primary(&mut self) -> Outcome<()> {
        let (token, span) = (self.peek(), self.here());
        if !matches!(token, Token::Number(_) | Token::Name | Token::Symbol("(")) {
            return self.expected("a value");
        }
        self.next += 1;
        match token {
            Token::Number(literal) => self.push(ItemKind::Number(literal), span.clone()),
            Token::Name => {
                let kind = match self.eat(&["("]) {
                    Some((_, open)) if &self.text[span.clone()] == "lookup" => {
                        self.lookup(&open)?
                    }
                    Some((_, open)) => self.arguments(&open)?,
                    None => ItemKind::Name,
                };
                self.push(kind, span.clone());
            }
            _ => self.nested(Self::expression).and_then(|()| self.close(&span))?,
        }
        if let Some(item) = self.items.last_mut() {
            item.extent = span.start..self.tokens[self.next - 1].1.end;
        }
        Ok(())
    }

    fn close(&mut self, open: &Span) -> Outcome<()> {
        match self.eat(&[")"]) {
            Some(_) => Ok(()),
            None if self.peek() == Token::End => fault(open, "this `(` is never closed"),
            None => self.expected("`)`"),
        }
    }

    fn arguments(&mut self, open: &Span) -> Outcome<ItemKind> {
        let (mut arguments, mut keywords) = (0, Vec::<Span>::new());
        while if arguments == 0 {
            self.peek() != Token::Symbol(")")
        } else {
            self.eat(&[","]).is_some()
        } {
            let (keyword, word) = (self.keyword(), |span: &Span| &self.text[span.clone()]);
            match (&keyword, keywords.last()) {
                (None, Some(last)) => {
                    return fault(
                        last,
                        format!(
                            "`{}=` must be the last argument, or stand with others like it",
                            word(last)
                        ),
                    );
                }
                (Some(own), _) if keywords.iter().any(|earlier| word(earlier) == word(own)) => {
                    return fault(own, format!("`{}=` is given twice", word(own)));
                }
                _ => keywords.extend(keyword.clone()),
            }
            match keyword.as_ref().map(|keyword| &self.text[keyword.clone()]) {
                Some("edge") if self.peek() == Token::Name => {
                    self.push(ItemKind::Word, self.here());
                    self.next += 1;
                }
                _ => self.nested(Self::expression)?,
            }
            arguments += 1;
        }
        self.close(open).map(|()| ItemKind::Call { arguments, keywords })
    }

    /// Takes the next two tokens if they are a keyword and `=`.
    fn keyword(&mut self) -> Option<Span> {
        let span = self.here();
        let is_one = self.peek() == Token::Name
            && KEYWORDS.contains(&&self.text[span.clone()])
            && self.tokens[self.next + 1].0 == Token::Symbol("=");
        self.next += if is_one { 2 } else { 0 };
        is_one.then_some(span)
    }

    fn lookup(&mut self, open: &Span) -> Outcome<ItemKind> {
        let table = self.here();
        if self.peek() != Token::Name || self.tokens[self.next + 1].0 != Token::Symbol(",") {
            return fault(&table, "`lookup` takes 2 arguments: a table's name, and an index");
        }
        self.next += 2;
        self.nested(Self::expression)?;
        self.close(open).map(|()| ItemKind::Lookup { table })
    }
}
