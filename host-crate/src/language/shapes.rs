//! The functions that use an element's place: coordinates, neighbours, `at` and `stack`.

use super::checks::{expect_count, expect_integers};
use super::functions::{Rounding, Rules};
use super::source::{Outcome, Span, fault, suggestion};
use super::typed::Typed;
use crate::DType;
use crate::graph::operations::table;
use crate::graph::{
    Edge, Node, Shape, Shaped, axis_of, broadcast, coordinate, numbered, stretches_to,
};

const EDGES: [(&str, Edge); 4] = [
    ("nodata", Edge::Nodata),
    ("nearest", Edge::Nearest),
    ("reflect", Edge::Reflect),
    ("wrap", Edge::Wrap),
];

/// A call of one of them.
pub(super) struct Call<'c> {
    pub text: &'c str,
    /// The function's name.
    pub at: &'c Span,
    pub arguments: &'c [&'c Typed],
    /// Its keywords, and their values.
    pub keywords: &'c [Span],
    pub options: &'c [&'c Typed],
    /// The program's, which is that of coordinates.
    pub shape: Shape,
}

/// The keywords that a function takes, unless it is a reducer.
pub(super) fn keywords_of(function: &str) -> &'static [&'static str] {
    match function {
        "neighbor" => &["edge"],
        "at" | "cumsum" => &["axis"],
        _ => &[],
    }
}

/// Where an operation on each element of `operands` is kept, if they are a selection.
pub(super) fn selection_of(operands: &[&Typed], at: &Span) -> Outcome<Option<Node>> {
    let Some(first) = operands.iter().find(|operand| operand.kept.is_some()) else {
        return Ok(None);
    };
    let numbers = numbered(operands.iter().filter_map(|operand| operand.kept.as_ref()));
    let fits = |operand: &&Typed| match operand.kept {
        Some(_) => operand.shape == first.shape,
        None => operand.shape.iter().all(|shape| shape.is_empty()),
    };
    if numbers.iter().any(|&number| number != numbers[0]) || !operands.iter().all(fits) {
        let advice =
            "it combines only with single values, and with selections by the same condition";
        return fault(at, format!("the length of a selection depends on the data, so {advice}"));
    }
    Ok(first.kept.clone())
}

/// The shape of an operation on each element of `operands`.
pub(super) fn broadcast_of(operands: &[&Typed], at: &Span) -> Outcome<Option<Shape>> {
    let mut shapes = operands.iter().filter_map(|operand| operand.shape.as_ref());
    let Some(first) = shapes.next() else { return Ok(None) };
    let join =
        |all: Shape, next: &Shape| if all == *next { Ok(all) } else { broadcast(&all, next) };
    placed(shapes.try_fold(first.clone(), join), at).map(Some)
}

/// An error in shapes, at its place in the program.
pub(super) fn placed<T>(result: crate::Result<T>, at: &Span) -> Outcome<T> {
    result.or_else(|error| fault(at, error.to_string()))
}

impl Call<'_> {
    pub fn name(&self) -> &str {
        &self.text[self.at.clone()]
    }

    pub fn text_of(&self, value: &Typed) -> &str {
        &self.text[value.span.clone()]
    }

    pub fn option(&self, word: &str) -> Option<&Typed> {
        self.keywords
            .iter()
            .position(|span| &self.text[span.clone()] == word)
            .map(|nth| self.options[nth])
    }

    /// As [`selection_of`], for all that it is given.
    pub fn selection(&self) -> Outcome<Option<Node>> {
        selection_of(&[self.arguments, self.options].concat(), self.at)
    }

    pub fn refuse_selection<T>(&self) -> Outcome<T> {
        let advice = "write it to an array first, or keep its shape with `condition ? x : nodata`";
        fault(
            self.at,
            format!(
                "`{}` cannot take a selection so, as its length depends on the data: {advice}",
                self.name()
            ),
        )
    }

    pub fn value(&self, rules: &mut Rules, count: usize) -> Outcome<Typed> {
        let name = self.name();
        if name != "stack" {
            expect_count(name, count, self.arguments, self.at)?;
        }
        let value = match name {
            "cumsum" => return self.cumsum(),
            "compress" | "nonzero" => return self.select(),
            "index" => return self.coordinate(whole("an axis", self.arguments[0])?),
            "row" => return self.coordinate(-2),
            "col" => return self.coordinate(-1),
            "x" | "y" | "xres" | "yres" => return self.on_the_ground(rules),
            "at" if self.arguments[1].kept.is_none() => self.at(rules)?,
            "at" if self.arguments[0].kept.is_none() && self.option("axis").is_none() => {
                return Ok(Typed {
                    kept: self.arguments[1].kept.clone(),
                    ..Typed::shaped(self.at(rules)?, self.at)
                });
            }
            _ if self.arguments.iter().any(|argument| argument.kept.is_some()) => {
                return self.refuse_selection();
            }
            "neighbor" => self.neighbor()?,
            _ => self.stack(rules)?,
        };
        Ok(Typed::shaped(value, self.at))
    }

    /// What is made of literals and scalars has the program's shape.
    pub fn shaped(&self, value: &Typed) -> Shaped {
        Shaped {
            term: value.term.clone(),
            shape: value.shape.clone().unwrap_or_else(|| self.shape.clone()),
        }
    }

    fn coordinate(&self, axis: isize) -> Outcome<Typed> {
        let len = self.shape[placed(axis_of(&self.shape, axis), self.at)?];
        let Shaped { term, shape } = placed(coordinate(&self.shape, axis), self.at)?;
        let is_small = len <= 1 << f32::MANTISSA_DIGITS;
        Ok(Typed { shape: Some(shape), is_small, ..Typed::new(term, self.at) })
    }

    /// A pixel's centre or size, worked out in `f64` and then rounded to the precision.
    fn on_the_ground(&self, rules: &Rules) -> Outcome<Typed> {
        let (name, real) = (self.name(), rules.precision.real());
        let Some([x, a, b, y, c, d]) = rules.transform else {
            return fault(
                self.at,
                format!(
                    "`{name}()` needs georeferenced files at the command line: elsewhere, use `row()` and `col()`"
                ),
            );
        };
        let (corner, steps) = match name {
            "xres" => return Ok(Typed::new(Node::number(a.hypot(c)).cast(real), self.at)),
            "yres" => return Ok(Typed::new(Node::number(b.hypot(d)).cast(real), self.at)),
            "x" => (x, [a, b]),
            _ => (y, [c, d]),
        };
        let mut centre = Node::number(corner + (steps[0] + steps[1]) / 2.0);
        for (axis, step) in [-1, -2].into_iter().zip(steps).filter(|(_, step)| *step != 0.0) {
            let position = self.coordinate(axis)?.term.value.cast(DType::F64);
            centre = Node::apply(&table::fma, [&position, &Node::number(step), &centre]);
        }
        let grid = self.shape[self.shape.len().saturating_sub(2)..].into();
        Ok(Typed { shape: Some(grid), ..Typed::new(centre.cast(real), self.at) })
    }

    fn neighbor(&self) -> Outcome<Shaped> {
        let offsets =
            [whole("an offset", self.arguments[1])?, whole("an offset", self.arguments[2])?];
        let edge = self.option("edge").map_or(Ok(Edge::Nodata), |word| self.edge(&word.span))?;
        // A row or a column that stretches over the program's grid has that grid's neighbours.
        let Shaped { term, shape } = self.shaped(self.arguments[0]);
        let shape =
            broadcast(&shape, &self.shape[self.shape.len().saturating_sub(2)..]).unwrap_or(shape);
        let offsets = match (shape.len(), offsets) {
            (1, [0, _]) => &offsets[1..],
            (1, _) => {
                let advice = "has one axis, and so no rows: write `neighbor(x, 0, offset)`";
                return fault(&self.arguments[1].span, format!("the shape {shape:?} {advice}"));
            }
            _ => &offsets,
        };
        placed(Shaped { term, shape }.neighbor(offsets, edge), self.at)
    }

    pub fn edge(&self, span: &Span) -> Outcome<Edge> {
        let word = &self.text[span.clone()];
        let Some(&(_, edge)) = EDGES.iter().find(|(known, _)| *known == word) else {
            let nearest = suggestion(word, EDGES.iter().map(|(known, _)| *known));
            return fault(
                span,
                format!("an edge is `nearest`, `reflect`, `wrap` or `nodata`{nearest}"),
            );
        };
        Ok(edge)
    }

    fn at(&self, rules: &mut Rules) -> Outcome<Shaped> {
        let (x, index) = (self.shaped(self.arguments[0]), self.arguments[1]);
        expect_integers("at", &[index])?;
        let mut index =
            Shaped { term: index.term.clone(), shape: index.shape.clone().unwrap_or_default() };
        if let Some(kept) = &self.arguments[0].kept {
            index = self.among_kept(&x, kept, &index)?;
        }
        let axis = self.option("axis").map(|axis| whole("an axis", axis)).transpose()?;
        let pick = |from: &Shaped| match axis {
            Some(axis) => placed(from.at_axis(&index, axis), self.at),
            None => Ok(from.at(&index)),
        };
        let picked = pick(&x)?;

        // A rounding that `x` depends on counts where an element is picked.
        for nth in rules.current_roundings.clone() {
            let Rounding { integer, span, condition, shape } = &rules.roundings[nth];
            let own = shape.as_deref().unwrap_or_default();
            if stretches_to(own, &x.shape) && !stretches_to(own, &picked.shape) {
                let Shaped { term, shape } =
                    pick(&Shaped { term: condition.clone(), ..x.clone() })?;
                let (integer, span) = (integer.clone(), span.clone());
                rules.current_roundings.insert(rules.roundings.len());
                rules.roundings.push(Rounding {
                    integer,
                    span,
                    condition: term,
                    shape: Some(shape),
                });
            }
        }
        Ok(picked)
    }

    fn stack(&self, rules: &mut Rules) -> Outcome<Shaped> {
        if self.arguments.is_empty() {
            return fault(self.at, "`stack` takes at least 1 argument");
        }
        let dtype = rules.common_type(self.arguments)?;
        let shape = broadcast_of(self.arguments, self.at)?.unwrap_or_else(|| self.shape.clone());
        let part =
            |part: &&Typed| Shaped { term: rules.convert(part, dtype), shape: shape.clone() };
        placed(Shaped::stack(&Vec::from_iter(self.arguments.iter().map(part))), self.at)
    }
}

/// An argument that must be the same whole number for every element.
pub(super) fn whole(what: &str, value: &Typed) -> Outcome<isize> {
    match value.known().and_then(|known| value.whole.or(known.whole())) {
        Some(whole) => Ok(whole.clamp(isize::MIN as i128, isize::MAX as i128) as isize),
        None => {
            fault(&value.span, format!("{what} is a whole number, made of literals and scalars"))
        }
    }
}
