//! GDAL and NumPy judge what files hold. The checks are in the Python files beside this one.

mod common;

use std::path::Path;
use std::process::Command;

fn judge(check: &str, needs_shared: bool) {
    judge_in("gdal.py", check, needs_shared);
}

fn judge_in(script: &str, check: &str, needs_shared: bool) {
    let probe = Command::new("python3").args(["-c", "import rasterio"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        return common::skip(check, "python3 has no rasterio");
    }
    let mut command = Command::new("python3");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(script);
    command.arg("-B").arg(script).arg(check).arg(common::binary());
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

#[test]
fn a_slope_in_many_pieces_is_that_of_numpy() {
    judge_in("gdal_shapes.py", "slope", false);
}

#[test]
fn a_stack_is_written_as_bands() {
    judge_in("gdal_shapes.py", "stacks", false);
}

#[test]
fn f16_is_written_as_numpy_rounds_it() {
    judge_in("gdal_shapes.py", "halves", false);
}

#[test]
fn nodata_is_parsed_and_matched_as_in_gdal() {
    judge_in("gdal_pixels.py", "nodata", false);
}

#[test]
fn typed_nodata_is_the_value_that_was_typed() {
    judge_in("gdal_pixels.py", "typed_nodata", false);
}

#[test]
fn what_libtiff_tolerates_is_read() {
    judge_in("gdal_pixels.py", "slack", false);
}

#[test]
fn lerc_webp_and_jpeg_are_read_as_gdal_reads_them() {
    judge_in("gdal_pixels.py", "picture_codecs", false);
}

#[test]
fn colours_that_gdal_converts_get_a_note() {
    judge_in("gdal_pixels.py", "colour_spaces", false);
}

#[test]
fn masks_are_applied_on_request_and_noted_otherwise() {
    judge_in("gdal_pixels.py", "masks", false);
}

#[test]
fn different_crss_are_never_taken_for_one_in_silence() {
    judge_in("gdal_places.py", "different_crss", false);
}

#[test]
fn an_output_takes_each_part_from_the_first_input_that_has_it() {
    judge_in("gdal_places.py", "parts", false);
}

#[test]
fn world_files_are_read_as_gdal_reads_them() {
    judge_in("gdal_places.py", "world_files", false);
}

#[test]
fn replacing_an_output_removes_its_sidecars() {
    judge_in("gdal_places.py", "stale_sidecars", false);
}

#[test]
fn an_ascii_grid_keeps_its_nodata_and_its_place() {
    judge_in("gdal_places.py", "ascii_grids", false);
}

macro_rules! scenes {
    ($($test:ident: $check:literal,)*) => {$(
        #[test]
        fn $test() {
            judge_in("gdal_scenes.py", $check, false);
        }
    )*};
}

scenes! {
    several_bands_go_in_and_come_out_named_or_in_colour: "bands",
    a_stack_has_more_files_than_may_be_open_each_with_its_nodata: "stacks",
    each_file_of_a_stack_has_its_own_extent_mask_and_scale: "tall_stacks",
    a_window_reads_only_its_tiles: "windows",
    unlike_grids_are_joined_as_gdal_warps_them: "unlike_grids",
    pixels_know_their_place_on_the_ground: "ground",
    a_selection_keeps_the_palette_scale_and_unit: "meanings",
    a_cog_has_its_overviews_in_order: "cogs",
    each_recipe_gives_numpys_result: "recipes",
}
