//! Bytes as decimal text: a whole array on its device, and one value as a kernel would do it.

use selp::prelude::*;
use selp::scalar::text::decimal;
use selp::text::Csv;

fn main() -> selp::Result<()> {
    let bytes = Device::auto()?.upload(&[0u8, 7, 42, 100, 199, 255])?.reshape(&[2, 3])?;
    let text = Csv::new().format(&bytes)?.download()?;
    print!("{}", String::from_utf8_lossy(&text));
    assert_eq!(text, b"0,7,42\n100,199,255\n");

    assert_eq!(decimal(199u8).as_str(), "199");
    Ok(())
}
