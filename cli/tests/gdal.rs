//! GDAL and NumPy judge what files hold. The checks are in `gdal.py`.

mod common;

use std::process::Command;

fn judge(check: &str, needs_shared: bool) {
    let probe = Command::new("python3").args(["-c", "import rasterio"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        return common::skip(check, "python3 has no rasterio");
    }
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("gdal.py"), check]).arg(common::binary());
    if needs_shared {
        let Some(shared) = common::shared(check) else { return };
        command.arg(shared);
    }
    let folder = common::Folder::new();
    let output = command.current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn real_rasters_keep_their_pixels_nodata_and_place() {
    judge("real_rasters", true);
}

#[test]
fn emissivity_on_landsat_gives_the_reference_values() {
    judge("emissivity", true);
}

#[test]
fn every_layout_codec_and_type_is_read_as_gdal_reads_it() {
    judge("kinds", false);
}

#[test]
fn an_interlaced_palette_png_is_read_as_gdal_reads_it() {
    judge("interlaced_png", false);
}

#[test]
fn different_grids_are_refused() {
    judge("grids", false);
}

#[test]
fn masks_scales_and_sidecars_are_read_or_noted() {
    judge("metadata", false);
}

#[test]
fn numpy_reads_and_writes_the_same_arrays() {
    judge("numpy_arrays", false);
}
