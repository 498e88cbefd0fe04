//! The device and the shape that all arrays of an expression share.

use std::sync::Arc;

use crate::error::fail;
use crate::{Device, Result};

#[derive(Clone, Default)]
pub(crate) struct Domain {
    /// None while the expression has no array and no table.
    pub device: Option<Device>,
    /// None while it has no array.
    pub shape: Option<Arc<[usize]>>,
}

impl Domain {
    /// The domain of an expression made from two others. Their errors wait for its evaluation.
    pub fn join(a: &Result<Self>, b: &Result<Self>) -> Result<Self> {
        let mut joined = a.clone()?;
        joined.include(b.as_ref().map_err(Clone::clone)?)?;
        Ok(joined)
    }

    /// [`join`](Self::join) in place. It clones only what it lacks, as it is on every call's path.
    pub fn include(&mut self, other: &Self) -> Result<()> {
        match (&self.device, &other.device) {
            (Some(a), Some(b)) if a != b => {
                fail!(Argument, "arrays of two devices cannot be used together: {a}, and {b}");
            }
            (None, device) => self.device.clone_from(device),
            _ => {}
        }
        match (&self.shape, &other.shape) {
            (Some(a), Some(b)) if a != b => fail!(Shape, "shapes differ: {a:?} and {b:?}"),
            (None, shape) => self.shape.clone_from(shape),
            _ => {}
        }
        Ok(())
    }

    /// Where the expression runs. One value needs no GPU.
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
