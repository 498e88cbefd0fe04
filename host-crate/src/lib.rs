//! Array formulas as one branchless GPU kernel.

pub use selp_kernels::scalar::DType;
