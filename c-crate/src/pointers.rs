//! The caller's pointers, checked as far as a pointer can be.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use crate::status::{Outcome, refuse};

/// No struct will grow to this size, so a larger one is junk.
const MOST_STRUCT_BYTES: usize = 4096;

fn check<T>(pointer: *const T, name: &str) -> Outcome {
    if pointer.is_null() {
        refuse!(SELP_ERROR_ARGUMENT, "`{name}` is null");
    }
    if !pointer.is_aligned() {
        refuse!(SELP_ERROR_ARGUMENT, "`{name}` is not aligned to {} bytes", align_of::<T>());
    }
    Ok(())
}

pub unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    check(pointer, name).map(|()| unsafe { &*pointer })
}

pub unsafe fn mutable<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut T> {
    check(pointer, name).map(|()| unsafe { &mut *pointer })
}

/// Where a result goes, which may hold junk.
pub unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut MaybeUninit<T>> {
    unsafe { mutable(pointer.cast(), name) }
}

/// An empty list may be null.
pub unsafe fn list<'a, T>(pointer: *const T, len: usize, name: &str) -> Outcome<&'a [T]> {
    if len > u32::MAX as usize {
        refuse!(SELP_ERROR_ARGUMENT, "`{name}` cannot have {len} items");
    }
    match len {
        0 => Ok(&[]),
        _ => check(pointer, name).map(|()| unsafe { slice::from_raw_parts(pointer, len) }),
    }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    check(pointer, name)?;
    let Ok(text) = unsafe { CStr::from_ptr(pointer) }.to_str() else {
        refuse!(SELP_ERROR_ARGUMENT, "`{name}` is not UTF-8");
    };
    Ok(text)
}

/// What `read` makes of a pointer that may be null.
pub fn optional<P, T>(
    pointer: *const P,
    read: impl FnOnce(*const P) -> Outcome<T>,
) -> Outcome<Option<T>> {
    (!pointer.is_null()).then(|| read(pointer)).transpose()
}

/// The `size` that starts a struct, which is that of the caller's release of the header.
unsafe fn size_of_struct<T>(pointer: *const T, name: &str) -> Outcome<usize> {
    let size = *unsafe { reference(pointer.cast::<usize>(), name)? };
    if !(1..=MOST_STRUCT_BYTES).contains(&size) || !size.is_multiple_of(align_of::<T>()) {
        refuse!(
            SELP_ERROR_ARGUMENT,
            "`{name}` has a `size` of {size}: set it to the struct's sizeof"
        );
    }
    Ok(size)
}

/// A struct that starts with its size. Fields that the caller lacks are zero, as are all for null.
/// `T` takes any bits, and has no padding at its end that a later field could fall into.
pub unsafe fn read_sized<T>(pointer: *const T, name: &str) -> Outcome<T> {
    let mut fields = MaybeUninit::<T>::zeroed();
    if !pointer.is_null() {
        let (size, bytes) = (unsafe { size_of_struct(pointer, name)? }, pointer.cast::<u8>());
        if (size_of::<T>()..size).any(|at| unsafe { bytes.add(at).read() } != 0) {
            refuse!(SELP_ERROR_ARGUMENT, "`{name}` sets a field that only a later libselp has");
        }
        unsafe { bytes.copy_to(fields.as_mut_ptr().cast(), size.min(size_of::<T>())) };
    }
    Ok(unsafe { fields.assume_init() })
}

/// Fills the fields after `size` that both sides have.
pub unsafe fn write_sized<T>(
    pointer: *mut T,
    name: &str,
    make: impl FnOnce(usize) -> Outcome<T>,
) -> Outcome {
    let size = unsafe { size_of_struct(pointer, name)? };
    let fields = make(size)?;
    let bytes = (&raw const fields).cast::<u8>();
    unsafe { bytes.copy_to(pointer.cast(), size.min(size_of::<T>())) };
    Ok(())
}

/// Gives the caller a new handle, or null if `make` fails.
pub unsafe fn create<T>(
    handle: *mut *mut T,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome {
    let handle = unsafe { place(handle, name)? }.write(std::ptr::null_mut());
    *handle = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Takes back a handle from [`create`], or null.
pub unsafe fn destroy<T>(handle: *mut T) {
    if !handle.is_null() {
        let _ = catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(handle) })));
    }
}
