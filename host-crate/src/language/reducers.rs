//! The reducers, running sums and selections of the language.

use super::checks::expect_count;
use super::functions::Rules;
use super::shapes::{Call, broadcast_of, placed, whole};
use super::source::{Outcome, fault};
use super::typed::Typed;
use crate::graph::operations::table;
use crate::graph::reduce::{Reducer, Scope, cumsum, flat_index, reduce};
use crate::graph::{Edge, Node, Shaped, Term, all};
use crate::{DType, Value};

fn only_where(x: &Shaped, condition: &Node) -> Shaped {
    Shaped {
        term: Term { valid: all([&x.term.valid, &Some(condition.clone())]), ..x.term.clone() },
        ..x.clone()
    }
}

const WHOLE_ARRAY: Scope = Scope::Axes { axes: None, keeps_axes: false };

impl Call<'_> {
    pub fn reduce(&self, mut reducer: Reducer, rules: &Rules) -> Outcome<Typed> {
        let name = self.name();
        expect_count(name, 1 + usize::from(name == "quantile"), self.arguments, self.at)?;
        let (own, condition) = (self.arguments[0], self.option("where"));
        let mut x = self.shaped(own);
        match reducer {
            _ if name == "quantile" => {
                reducer = Reducer::Quantile(probability(self.arguments[1])?, None)
            }
            Reducer::Count if own.dtype() != DType::Bool => {
                let text = self.text_of(own);
                let advice = format!("to count its values, write `count(!isnodata({text}))`");
                return fault(
                    &own.span,
                    format!("`count` takes a condition, and this is a number: {advice}"),
                );
            }
            Reducer::Any | Reducer::All => x.term = own.condition(),
            _ => {}
        }
        if let Some(condition) = condition {
            let shape = broadcast_of(
                &[&Typed { shape: Some(x.shape.clone()), ..own.clone() }, condition],
                self.at,
            )?;
            x = only_where(
                &Shaped { shape: shape.unwrap_or_default(), ..x },
                &condition.condition().holds(),
            );
        }
        let (scope, real) = (self.scope(&x)?, rules.precision.real());
        let kept = self.selection()?;
        if kept.is_some() && !matches!(scope, Scope::Axes { axes: None, .. } | Scope::Keys(_)) {
            return self.refuse_selection();
        }
        let run = |x: &Shaped, reducer| placed(reduce(x, reducer, &scope, real), self.at);
        let mut found = run(&kept.iter().fold(x.clone(), |x, kept| only_where(&x, kept)), reducer)?;
        if let (Some(kept), Reducer::ArgMin | Reducer::ArgMax) = (&kept, reducer) {
            // An index in a selection is the number of elements that were kept before.
            let ranks =
                placed(cumsum(&Shaped { term: kept.clone().into(), ..x.clone() }, None), self.at)?;
            let rank = ranks.at(&found).term.cast(DType::I64);
            found.term = rank.with_value(Node::apply(
                &table::wrapping_sub,
                [&rank.value, &Node::constant(1i64)],
            ));
        }
        let is_index = matches!(reducer, Reducer::Count | Reducer::ArgMin | Reducer::ArgMax);
        let is_small = is_index && x.shape.iter().product::<usize>() <= 1 << f32::MANTISSA_DIGITS;
        Ok(Typed {
            is_small,
            kept: kept.filter(|_| matches!(scope, Scope::Keys(_))),
            ..Typed::shaped(found, self.at)
        })
    }

    fn scope(&self, x: &Shaped) -> Outcome<Scope> {
        let given = |words: &[&str]| {
            Vec::from_iter(
                self.keywords.iter().filter(|span| words.contains(&&self.text[(*span).clone()])),
            )
        };
        if let [first, second, ..] = given(&["axis", "by", "window"])[..] {
            let [first, other] = [first, second].map(|span| &self.text[span.clone()]);
            return fault(
                second,
                format!("a reducer has one scope, and this has both `{first}=` and `{other}=`"),
            );
        }
        if let ([edge], None) = (&given(&["edge"])[..], self.option("window")) {
            return fault(edge, "`edge=` is for a `window=`");
        }
        if let ([keepdims], [_]) = (&given(&["keepdims"])[..], &given(&["by", "window"])[..]) {
            return fault(keepdims, "`keepdims=` is for an `axis=`");
        }
        if let Some(keys) = self.option("by") {
            return Ok(Scope::Keys(self.shaped(keys)));
        }
        if let Some(side) = self.option("window") {
            let side = usize::try_from(whole("a window's side", side)?)
                .or_else(|_| fault(&side.span, "a window's side is odd, from 1 to 255"))?;
            let edge =
                self.option("edge").map_or(Ok(Edge::Nodata), |word| self.edge(&word.span))?;
            return Ok(Scope::Window(vec![side; x.shape.len().clamp(1, 2)], edge));
        }
        let axes = self
            .option("axis")
            .map(|axis| whole("an axis", axis))
            .transpose()?
            .map(|axis| vec![axis]);
        let keeps_axes =
            self.option("keepdims").map_or(Ok(0), |keeps| whole("`keepdims=`", keeps))? != 0;
        Ok(Scope::Axes { axes, keeps_axes })
    }

    pub fn cumsum(&self) -> Outcome<Typed> {
        let (axis, kept) = (
            self.option("axis").map(|axis| whole("an axis", axis)).transpose()?,
            self.selection()?,
        );
        let x = self.shaped(self.arguments[0]);
        let sums = match (&kept, axis) {
            (None, _) => cumsum(&x, axis),
            (Some(kept), None | Some(0 | -1)) => cumsum(&only_where(&x, kept), None),
            (Some(_), _) => return self.refuse_selection(),
        };
        let Shaped { term, shape } = placed(sums, self.at)?;
        Ok(Typed {
            kept,
            ..Typed::shaped(Shaped { term: x.term.with_value(term.value), shape }, self.at)
        })
    }

    /// `compress` and `nonzero`. The value keeps the shape that it is selected from.
    pub fn select(&self) -> Outcome<Typed> {
        let (earlier, condition) = (self.selection()?, self.arguments[self.arguments.len() - 1]);
        let shape = broadcast_of(self.arguments, self.at)?.unwrap_or_else(|| self.shape.clone());
        let term = match self.arguments {
            [x, _] => x.term.clone(),
            _ if earlier.is_some() => return self.refuse_selection(),
            _ => flat_index(&shape, |_| true).into(),
        };
        let is_small = self.arguments.len() == 1
            && shape.iter().product::<usize>() <= 1 << f32::MANTISSA_DIGITS;
        let kept = all([&earlier, &Some(condition.condition().holds())]);
        Ok(Typed { kept, is_small, ..Typed::shaped(Shaped { term, shape }, self.at) })
    }

    /// The row-major index of one element of a selection, or nodata outside it.
    pub fn among_kept(&self, x: &Shaped, kept: &Node, index: &Shaped) -> Outcome<Shaped> {
        if !index.shape.is_empty() || self.option("axis").is_some() {
            return self.refuse_selection();
        }
        let ranks =
            placed(cumsum(&Shaped { term: kept.clone().into(), ..x.clone() }, None), self.at)?;
        let rank = Node::apply(&table::wrapping_sub, [&ranks.term.value, &Node::constant(1u64)]);
        let is_it =
            Term::run(table::eq.of(DType::U64), &[&rank.into(), &index.term.cast(DType::U64)]);
        let indices = only_where(
            &Shaped { term: flat_index(&x.shape, |_| true).into(), ..x.clone() },
            &kept.and(&is_it.holds()),
        );
        placed(reduce(&indices, Reducer::Min, &WHOLE_ARRAY, DType::F64), self.at)
    }
}

/// One that was rounded to `f32` counts as its shortest digits, which are those that were typed.
fn probability(value: &Typed) -> Outcome<f64> {
    let found = match value.known() {
        Some(Value::Real(real)) if value.dtype() == DType::F32 => {
            (real as f32).to_string().parse().ok()
        }
        Some(Value::Complex(_)) | None => None,
        Some(other) => Some(other.to_complex().re),
    };
    found.map_or_else(
        || fault(&value.span, "a quantile's probability is a number, made of literals and scalars"),
        Ok,
    )
}
