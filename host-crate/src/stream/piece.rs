//! What a stream hands its caller, one after another.

use std::fmt;
use std::ops::Range;

use super::needs::{Carry, Needs};
use super::pieces::{Need, Window};
use super::slots::Slot;
use crate::error::fail;
use crate::graph::{Domain, Node, Pick, Remap};
use crate::{Element, Expr, Indexing, Kind, Operand, Result, View, ViewMut};

/// One piece of a [`Stream`](super::Stream), on its device. In a [`shaped`](super::Stream::shaped) stream an output
/// has the shape of the piece, and an input that of the part which is held. Otherwise each view has
/// one axis.
#[non_exhaustive]
pub struct Piece<'a> {
    /// Which elements of the stream these are.
    pub range: Range<usize>,
    /// The inputs, in the order in which they were added.
    pub inputs: Vec<View<'a>>,
    /// The outputs, likewise. Each must be written whole: what it holds at first is unspecified.
    pub outputs: Vec<ViewMut<'a>>,
    pub(super) window: Window,
    needs: &'a Needs,
    /// Its `streamed` stands for the whole of each input, and its `results` for that of each stage.
    pub(super) domain: Domain,
}

impl<'a> Piece<'a> {
    pub(super) fn new(
        window: Window,
        needs: &'a Needs,
        carry: &mut Carry,
        inputs: &'a mut Slot,
        outputs: &'a mut Slot,
    ) -> Result<Self> {
        let own = Need::own(&needs.shape).held(&window);
        outputs.stagings.iter_mut().for_each(|staging| _ = staging.assign(own.clone()));
        let views = Vec::from_iter(inputs.arrays().map(View::new));
        let whole = |(view, need): (&View<'_>, &Need)| {
            need.held(&window).as_whole(Node::array(view.raw.strided()))
        };
        let streamed = Some(views.iter().zip(&needs.inputs).map(whole).collect());
        let mut domain = Domain { streamed, ..Domain::on(&inputs.device) };
        needs.run_stages(&window, &mut domain, carry)?;
        let outputs = outputs.arrays().map(ViewMut::new).collect();
        Ok(Self { range: window.elements.clone(), inputs: views, outputs, window, needs, domain })
    }

    /// This piece's part of a formula over the whole stream, whose inputs [`input`](super::input)
    /// gave. Coordinates and neighbours are those of the whole.
    ///
    /// # Errors
    /// If the formula does not broadcast to the stream's shape, or reads more of an input than the
    /// stream [holds](super::Stream::holding).
    pub fn cut<'f, T: Kind>(&self, formula: impl Operand<'f, T>) -> Result<Expr<'f, T>>
    where
        'a: 'f,
    {
        let formula = formula.expr().broadcast_to(&self.needs.shape);
        formula.domain()?;
        self.needs.check(formula.term.nodes(), |input, node| match self.inputs.get(input) {
            Some(view) => view.raw.expect_dtype(node.dtype()),
            None => {
                fail!(Argument, "the stream has no input {input}: it has {}", self.inputs.len())
            }
        })?;
        let Window { ranges, .. } = &self.window;
        let remap = Remap::new(ranges.len(), self.window.shape(), |own, axis| Pick::Stepped {
            axis: axis(own),
            start: ranges[own].start as isize,
            step: 1,
        });
        let place = Expr::<T>::new(formula.term.clone(), Ok(self.domain.clone()));
        let part = formula.beside(&place).reshaped(|whole| Ok(whole.remapped(remap)));
        part.domain()?;
        Ok(part)
    }

    /// An input, or an error if it is not one of `T`.
    pub fn input<T: Element>(&self, index: usize) -> Result<View<'a, T>> {
        let Some(input) = self.inputs.get(index) else {
            fail!(Argument, "the stream has no input {index}: it has {}", self.inputs.len());
        };
        input.clone().into_typed()
    }

    /// An output, or an error if it is not one of `T`.
    pub fn output<T: Element>(&mut self, index: usize) -> Result<ViewMut<'_, T>> {
        let outputs = self.outputs.len();
        let Some(output) = self.outputs.get_mut(index) else {
            fail!(Argument, "the stream has no output {index}: it has {outputs}");
        };
        ViewMut::from(output).into_typed()
    }
}

impl fmt::Debug for Piece<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Piece");
        fields.field("range", &self.range).field("inputs", &self.inputs);
        fields.field("outputs", &self.outputs).finish()
    }
}
