//! Gives the library the name that it is installed under.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libselp.so.0");
        // Its threads outlive a `dlclose`, so its code must too.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
