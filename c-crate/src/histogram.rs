//! Histograms that stay on their device.

use std::ffi::c_int;

use selp::histogram::{Bins, Histogram, Region, Samples};
use selp::{DType, Formula, Operand, Operations};

use crate::device::selp_device;
use crate::formula::selp_formula;
use crate::number::selp_number;
use crate::pointers::{create, destroy, list, mutable, optional, place, read_sized, reference};
use crate::status::{Outcome, about, refuse, selp_status, status_of};
use crate::tensor::{DLTensor, Tensor};

/// Counts on a device. One thread may use it at a time.
pub struct selp_histogram {
    device: selp_device,
    counts: Histogram,
    is_counted: Vec<bool>,
}

/// A sample is in bin `i` exactly when `edges[i] <= x < edges[i + 1]`.
#[repr(C)]
pub struct selp_bins {
    pub size: usize,
    /// The number of bins.
    pub count: usize,
    /// Whether the last bin also takes its upper edge, as in NumPy.
    pub closed: c_int,
    /// The first and the last edge of even bins.
    pub lo: selp_number,
    pub hi: selp_number,
    /// In place of `lo` and `hi`: `count + 1` edges on the host, which never fall.
    pub edges: *const f64,
}

/// The samples that are in no bin.
#[repr(C)]
pub struct selp_tallies {
    pub below: u64,
    pub above: u64,
    /// Those that are NaN or nodata.
    pub missing: u64,
}

impl selp_bins {
    unsafe fn bins(&self) -> Outcome<Bins> {
        let closed = match (self.lo.value()?, self.hi.value()?, self.edges.is_null()) {
            (Some(lo), Some(hi), true) => Bins::even(self.count, lo..=hi)?,
            (None, None, false) => {
                let edges = unsafe { list(self.edges, self.count.saturating_add(1), "edges")? };
                Bins::with_edges(edges.iter().copied())?
            }
            _ => refuse!(SELP_ERROR_ARGUMENT, "bins have either `lo` and `hi`, or `edges`"),
        };
        Ok(if self.closed != 0 { closed } else { closed.half_open() })
    }
}

/// Makes an empty histogram of pixels with one to four interleaved channels. Each channel has its
/// own bins, or null if it is not counted. The histogram keeps its device open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_histogram_new(
    device: *const selp_device,
    channels: *const *const selp_bins,
    channel_count: usize,
    histogram: *mut *mut selp_histogram,
) -> selp_status {
    let make = || {
        let device = unsafe { reference(device, "device")? };
        let channels = unsafe { list(channels, channel_count, "channels")? }.iter().enumerate();
        let bins = channels.map(|(nth, &bins)| {
            let read = |bins| unsafe { read_sized::<selp_bins>(bins, "bins")?.bins() };
            about(format_args!("channel {nth}"), || optional(bins, read))
        });
        let bins = bins.collect::<Outcome<Vec<_>>>()?;
        let bins = Vec::from_iter(bins.iter().map(Option::as_ref));
        let counts = device.as_guest(|| Histogram::interleaved(&device.selp, &bins))?;
        let is_counted = bins.iter().map(Option::is_some).collect();
        Ok(selp_histogram { device: device.clone(), counts, is_counted })
    };
    status_of(|| unsafe { create(histogram, "histogram", make) })
}

unsafe fn change(
    histogram: *mut selp_histogram,
    body: impl FnOnce(&selp_device, &mut Histogram) -> Outcome,
) -> selp_status {
    status_of(|| {
        let selp_histogram { device, counts, .. } = unsafe { mutable(histogram, "histogram")? };
        device.as_guest(|| body(device, counts))
    })
}

/// Counts a formula's values, which in row-major order are whole pixels. A region of an image is a
/// tensor with the image's strides. Only the first call with a sample type may wait for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_histogram_add(
    histogram: *mut selp_histogram,
    formula: *const selp_formula,
) -> selp_status {
    unsafe {
        change(histogram, |device, counts| {
            Ok(counts.add(samples(reference(formula, "formula")?, device)?)?)
        })
    }
}

unsafe fn samples(formula: &selp_formula, device: &selp_device) -> Outcome<Samples<'static>> {
    let values = unsafe { formula.values(device)? };
    if let Some(input) = unsafe { formula.bare_input()? }
        && let mut span = unsafe { Tensor::new(input.tensor, "tensor")? }
        && let Some(region) = region_of(&span)
    {
        span.shape = [(region.rows - 1) * region.stride + region.width][..].into();
        span.strides = None;
        return Ok(
            Samples::new(input.values(&unsafe { span.on(device, "tensor")? })?).region(region)
        );
    }
    Ok(Samples::new(values))
}

/// Contiguous rows with gaps between them, for which the library has kernels of their own.
fn region_of(tensor: &Tensor) -> Option<Region> {
    let ((&rows, row), (&stride, inner)) =
        (tensor.shape.split_first()?, tensor.strides.as_ref()?.split_first()?);
    let mut axes = row.iter().zip(inner).rev();
    let width =
        axes.try_fold(1, |width, (len, &by)| (by == width as isize).then(|| width * len))?;
    let stride = usize::try_from(stride).ok()?;
    (rows > 1 && width > 1 && stride > width).then_some(Region { start: 0, width, rows, stride })
}

/// Sets every count to zero. It does not wait for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_histogram_clear(histogram: *mut selp_histogram) -> selp_status {
    unsafe { change(histogram, |_, counts| Ok(counts.clear()?)) }
}

/// Copies a channel's counts to an integer tensor of the shape [bins], on the histogram's device or
/// on the host. A count that does not fit is an overflow. `tallies` may be null. It waits for the
/// GPU, unless that is null and the tensor is a uint64 one on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_histogram_read(
    histogram: *const selp_histogram,
    channel: usize,
    counts: *const DLTensor,
    tallies: *mut selp_tallies,
) -> selp_status {
    status_of(|| {
        let histogram = unsafe { reference(histogram, "histogram")? };
        if histogram.is_counted.get(channel) != Some(&true) {
            refuse!(SELP_ERROR_ARGUMENT, "the histogram does not count channel {channel}");
        }
        let nth = histogram.is_counted[..channel].iter().filter(|&&is_counted| is_counted).count();
        let tallies = optional(tallies, |_| unsafe { place(tallies, "tallies") })?;
        histogram.device.as_guest(|| {
            unsafe { histogram.copy_counts(nth, &Tensor::new(counts, "counts")?)? };
            if let Some(tallies) = tallies {
                let all = &histogram.counts.download_channels()?[nth];
                tallies.write(selp_tallies {
                    below: all.below,
                    above: all.above,
                    missing: all.missing,
                });
            }
            Ok(())
        })
    })
}

impl selp_histogram {
    unsafe fn copy_counts(&self, nth: usize, output: &Tensor) -> Outcome {
        let (mut counts, dtype) = (self.counts.to_array::<u64>(nth)?, output.dtype);
        let Some((_, most)) = dtype.integer_range().filter(|_| dtype != DType::Bool) else {
            refuse!(SELP_ERROR_TYPE, "`counts` holds integers, not {dtype}");
        };
        if output.shape[..] != *counts.shape() {
            refuse!(
                SELP_ERROR_SHAPE,
                "`counts` has the shape {:?}, and needs {:?}",
                output.shape,
                counts.shape()
            );
        }
        let device = if output.is_on_host() { selp_device::cpu() } else { self.device.clone() };
        if device.selp != self.device.selp {
            counts = device.selp.upload(&counts.download()?)?;
        }
        if dtype != DType::U64 && counts.gt(most as u64).count()? > 0 {
            refuse!(
                SELP_ERROR_OVERFLOW,
                "a bin has more than {most} samples, which {dtype} cannot hold"
            );
        }
        let output = unsafe { output.on(&device, "counts")? }.into_output()?;
        Ok(counts.expr().encode(dtype, None)?.values.eval_into(output)?)
    }
}

/// Frees a histogram, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_histogram_free(histogram: *mut selp_histogram) {
    unsafe { destroy(histogram) }
}
