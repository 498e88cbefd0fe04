//! The counts of a device's work.

/// What a GPU has done since it was opened. For the CPU it is all zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Kernels that the driver assembled, as they were not in the cache.
    pub kernels_assembled: u64,
    /// Kernels launched.
    pub launches: u64,
    /// Bytes of device memory allocated, whether or not they were freed again.
    pub bytes_allocated: u64,
    /// Bytes copied to or from the host.
    pub bytes_transferred: u64,
}
