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
        let (a, b) = (a.as_ref().map_err(Clone::clone)?, b.as_ref().map_err(Clone::clone)?);
        if let (Some(a), Some(b)) = (&a.device, &b.device)
            && a != b
        {
            fail!(Argument, "arrays of two devices cannot be used together: {a}, and {b}");
        }
        if let (Some(a), Some(b)) = (&a.shape, &b.shape)
            && a != b
        {
            fail!(Shape, "shapes differ: {a:?} and {b:?}");
        }
        Ok(Self {
            device: a.device.as_ref().or(b.device.as_ref()).cloned(),
            shape: a.shape.as_ref().or(b.shape.as_ref()).cloned(),
        })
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
