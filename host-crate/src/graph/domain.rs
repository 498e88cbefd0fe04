//! The device that the arrays of an expression share, and the shape that they broadcast to.

use std::sync::Arc;

use super::node::Node;
use super::results::Results;
use super::shape::{Shape, broadcast};
use crate::error::fail;
use crate::{Device, Result};

#[derive(Clone, Default)]
pub(crate) struct Domain {
    /// None while the expression has no array and no table.
    pub device: Option<Device>,
    /// None while it has no array.
    pub shape: Option<Shape>,
    /// In a piece of a stream: what stands for each of the stream's inputs.
    pub streamed: Option<Arc<[Node]>>,
    /// The index and the shape of each stream input that it names, even if no node reads it.
    pub named_inputs: Option<Arc<[(usize, Shape)]>>,
    /// The stages that have run.
    pub results: Option<Arc<Results>>,
}

impl Domain {
    /// That of a table, which has a device and gives no shape.
    pub fn on(device: &Device) -> Self {
        Self { device: Some(device.clone()), ..Self::default() }
    }

    pub fn with_shape(&self, shape: Option<Shape>) -> Self {
        Self { shape, ..self.clone() }
    }

    /// The domain of an expression made from two others. Their errors wait for its evaluation.
    pub fn join(a: &Result<Self>, b: &Result<Self>) -> Result<Self> {
        let mut joined = a.clone()?;
        joined.include(b.as_ref().map_err(Clone::clone)?)?;
        Ok(joined)
    }

    /// [`join`](Self::join) in place. It clones only what it lacks, as it is on every call's path.
    pub fn include(&mut self, other: &Self) -> Result<()> {
        self.include_place(other)?;
        match (&self.shape, &other.shape) {
            (Some(a), Some(b)) if a != b => self.shape = Some(broadcast(a, b)?),
            (None, shape @ Some(_)) => self.shape.clone_from(shape),
            _ => {}
        }
        Ok(())
    }

    /// [`include`](Self::include) for all but the shape.
    pub fn include_place(&mut self, other: &Self) -> Result<()> {
        if let Some(device) = &other.device {
            self.include_device(device)?;
        }
        match (&self.streamed, &other.streamed) {
            (Some(a), Some(b)) if !Arc::ptr_eq(a, b) => {
                fail!(Argument, "formulas of two pieces of a stream cannot be used together");
            }
            (None, streamed @ Some(_)) => self.streamed.clone_from(streamed),
            _ => {}
        }
        match (&mut self.results, &other.results) {
            (Some(own), Some(more)) if !Arc::ptr_eq(own, more) => Arc::make_mut(own).extend(more),
            (None, results @ Some(_)) => self.results.clone_from(results),
            _ => {}
        }
        if let Some(more) = &other.named_inputs {
            let own = self.named_inputs.as_deref().unwrap_or_default();
            let new = more.iter().filter(|&named| !own.contains(named));
            self.named_inputs = Some(own.iter().chain(new).cloned().collect());
        }
        Ok(())
    }

    pub fn include_device(&mut self, device: &Device) -> Result<()> {
        let own = self.device.get_or_insert_with(|| device.clone());
        if own != device {
            fail!(Argument, "arrays of two devices cannot be used together: {own}, and {device}");
        }
        Ok(())
    }

    /// Where the expression runs. One without arrays needs no GPU.
    pub fn device(&self) -> Device {
        self.device.clone().unwrap_or_else(Device::cpu)
    }

    /// One value has no axes.
    pub fn shape(&self) -> &[usize] {
        self.shape.as_deref().unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }
}
