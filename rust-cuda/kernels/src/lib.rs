//! selp's kernels, linked into one PTX module. `cuda_builder` adds `#![no_std]`.

extern crate selp_kernels;
