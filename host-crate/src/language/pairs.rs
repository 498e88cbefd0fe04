//! A program as a rule over pairs, whose names end in `_i` and `_j`.

use super::bindings::Binding;
use super::parser::{Item, ItemKind};
use super::source::{Outcome, fault};
use super::spellings::reducer_of;
use super::{Bindings, Layers, Program};
use crate::error::fail;
use crate::graph::{Domain, Node};
use crate::pairs::{source, target};
use crate::{DType, Expr, Indexing, Result};

const SIDES: [(&str, &str); 2] = [("i", "targets"), ("j", "sources")];

impl Program {
    /// As [`bind`](Self::bind), for a rule that [`Pairs`](crate::pairs::Pairs) reduces.
    ///
    /// Each input has one axis. `a_i` is the target's element of the input `a`, `a_j` the source's,
    /// and `i` and `j` are their indices. A statement that is not real is cast to the precision.
    pub fn bind_pairs<'a>(&self, bindings: &Bindings<'a>) -> Result<Layers<'a>> {
        let inputs =
            Vec::from_iter(bindings.names.iter().filter_map(|(name, binding)| match binding {
                Binding::Input(input) => Some((name.as_str(), input)),
                _ => None,
            }));
        let used = self
            .names_in_rule(&Vec::from_iter(inputs.iter().map(|input| input.0)))
            .map_err(|fault| self.sources.explain(&fault))?;
        let mut own = bindings.clone().precision(bindings.chosen_precision());
        own.names.retain(|(_, binding)| !matches!(binding, Binding::Input(_)));

        let (mut lens, mut place) = ([None::<(&str, usize)>; 2], Domain::default());
        for &(name, input) in &inputs {
            let &[len] = input.shape()? else {
                fail!(
                    Shape,
                    "an input of pairs has one axis, and `{name}` has the shape {:?}",
                    input.shape()?
                );
            };
            place.include_place(input.domain()?)?;
            for (nth, (index, side)) in SIDES
                .into_iter()
                .enumerate()
                .filter(|(_, side)| used.contains(&&*format!("{name}_{}", side.0)))
            {
                let (other, its_len) = *lens[nth].get_or_insert((name, len));
                if its_len != len {
                    fail!(
                        Shape,
                        "the {side} differ in length: `{other}_{index}` has {its_len}, and `{name}_{index}` has {len}"
                    );
                }
                own = own.input(&format!("{name}_{index}"), [target, source][nth](input));
            }
        }
        // A side that brings no array is the other one.
        let [Some(targets), Some(sources)] =
            [lens[0].or(lens[1]), lens[1].or(lens[0])].map(|side| Some(side?.1))
        else {
            fail!(
                Program,
                "the rule uses no input: write `a_i` for the target's element of an input `a`, and `a_j` for the source's"
            );
        };
        for (axis, name, len) in [(1, "i", targets), (0, "j", sources)] {
            if own.names.iter().all(|(known, _)| known != name) {
                let index = Expr::<i32>::new(
                    Node::coordinate(axis, len).cast(DType::I32).into(),
                    Ok(place.with_shape(Some([targets, sources].into()))),
                );
                own = own.input(name, index);
            }
        }

        let mut layers = self.bind(&own)?;
        let is_named =
            |name: &&str| SIDES.iter().any(|side| used.contains(&&*format!("{name}_{}", side.0)));
        layers.unused.retain(|name| name != "i" && name != "j");
        layers.unused.extend(
            inputs.iter().map(|input| input.0).filter(|name| !is_named(name)).map(String::from),
        );
        for layer in &mut layers.layers {
            let (shape, dtype) = (layer.expr.shape()?, layer.expr.dtype());
            let shape = [&shape[..shape.len().saturating_sub(2)], &[targets, sources]].concat();
            let real = if dtype.is_real() || dtype.is_complex() {
                dtype
            } else {
                own.chosen_precision().real()
            };
            layer.expr =
                layer.expr.with_term::<crate::Any>(layer.expr.term.cast(real)).broadcast_to(&shape);
        }
        Ok(layers)
    }

    /// The names that it reads, unless it has what a rule cannot.
    fn names_in_rule(&self, inputs: &[&str]) -> Outcome<Vec<&str>> {
        let (text, mut names, mut assigned) = (&self.sources.text, Vec::new(), Vec::new());
        for statement in &self.statements {
            if let Some(looped) = &statement.repeat {
                return fault(&looped.header, "a rule over pairs cannot hold a loop");
            }
            for Item { kind, span, .. } in &statement.items {
                let name = &text[span.clone()];
                match kind {
                    ItemKind::Name if inputs.contains(&name) && !assigned.contains(&name) => {
                        return fault(
                            span,
                            format!(
                                "`{name}` needs a side: write `{name}_i` for the target's, or `{name}_j` for the source's"
                            ),
                        );
                    }
                    ItemKind::Name if !assigned.contains(&name) => names.push(name),
                    ItemKind::Call { arguments, keywords }
                        if reducer_of(name, arguments - keywords.len()).is_some()
                            || ["cumsum", "compress", "nonzero"].contains(&name) =>
                    {
                        return fault(
                            span,
                            format!(
                                "a rule gives one pair's term, so it cannot hold `{name}`: the terms are reduced afterwards"
                            ),
                        );
                    }
                    _ => {}
                }
            }
            assigned.extend(statement.name.clone().map(|name| &text[name]));
        }
        Ok(names)
    }
}
