//! The flags that say what to compute: PROGRAM and SOURCE.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, FromArgMatches, ValueHint, value_parser};
use encoding_rs_io::DecodeReaderBytes;
use selp::Precision;

use crate::arguments::{Nodata, Selection, Setting, four, precision_parser};
use crate::formats::table::Header;
use crate::formats::{Number, ReadOptions};
use crate::limits;

/// PROGRAM.
#[derive(Args)]
pub struct ProgramArguments {
    #[command(flatten)]
    pub(super) parts: Parts,

    /// An array for the program. Bands count from 1, PATH:3,2,1 and PATH:all make them a first axis, and PATH:HEADING picks a table's column
    #[arg(short, long = "input", value_name = "NAME=PATH[:BAND]")]
    pub(super) inputs: Vec<OsString>,

    /// Files that match a pattern, in the order of their names, as a first axis
    #[arg(long = "stack", value_name = "NAME=PATTERN[:BAND]")]
    pub(super) stacks: Vec<OsString>,
    /// A number for the program
    #[arg(short, long = "scalar", value_name = "NAME=NUMBER")]
    pub(super) scalars: Vec<Setting<Number>>,

    /// A file of `NAME = number` lines, such as Landsat's MTL
    #[arg(long = "scalars", value_name = "PATH")]
    pub(super) scalar_files: Vec<PathBuf>,
    /// One row or column of numbers, for lookup(NAME, index); PATH:HEADING picks a column
    #[arg(long = "table", value_name = "NAME=PATH")]
    pub(super) tables: Vec<OsString>,

    /// The precision of all arithmetic [default: f32 if it holds every input exactly]
    #[arg(long, value_parser = precision_parser())]
    pub(super) precision: Option<Precision>,

    /// Make each / a div_or_zero, and each * a mul_or_zero
    #[arg(long)]
    pub(super) zero_safe: bool,

    /// Make each a * b + c one fma, which is faster and rounds once
    #[arg(long)]
    pub(super) contract: bool,

    /// The nodata of one input or of all, in place of the file's; `none` for no nodata
    #[arg(long, value_name = "[NAME=]VALUE", allow_hyphen_values = true)]
    pub(super) input_nodata: Vec<Setting<Nodata>>,

    /// Take as nodata what a raster's mask, .msk file, alpha band or NODATA_VALUES leaves out
    #[arg(long)]
    pub(super) apply_masks: bool,

    /// Apply each band's scale and offset
    #[arg(long)]
    pub(super) unscale: bool,
    #[command(flatten)]
    pub(super) grid: GridArguments,
    /// The line with the headings of one table or of all; `none` for none [default: by its looks]
    #[arg(long, value_name = "[NAME=]LINE")]
    pub(super) header: Vec<Setting<Header>>,

    /// How much of the decoded inputs may be kept between passes, such as 500M or 8G
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = size)]
    pub(super) memory: usize,
}

/// Which pixels a program runs on.
#[derive(Args)]
pub(super) struct GridArguments {
    /// Read only these pixels, counted from 0
    #[arg(long, value_name = "ROW,COL,ROWS,COLS", value_parser = four::<usize>, conflicts_with = "bbox")]
    pub crop: Option<[usize; 4]>,
    /// Read only the pixels that this box touches, in the units of the inputs' CRS
    #[arg(long, value_name = "W,S,E,N", value_parser = four::<f64>, allow_hyphen_values = true)]
    pub bbox: Option<[f64; 4]>,
    /// Join grids that differ by whole pixels or a whole ratio, on the finest of them
    #[arg(long)]
    pub extent: Option<Extent>,
    /// Join such grids on this input's pixels, taking the nearest of the others
    #[arg(long, value_name = "NAME")]
    pub like: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Extent {
    Intersection,
    Union,
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    bytes
        .map(|bytes| bytes as usize)
        .map_err(|_| "a size is a number of bytes, such as 0, 500M or 8G".into())
}

impl ProgramArguments {
    /// How to read the input called `name`.
    pub(super) fn read_options(&self, name: &str, selection: &Selection) -> ReadOptions {
        ReadOptions {
            heading: selection.heading.clone(),
            layer: None,
            header: Setting::find(&self.header, Some(name)).map(|setting| setting.value),
            applies_masks: self.apply_masks,
            unscales: self.unscale,
            overrides_nodata: Setting::find(&self.input_nodata, Some(name)).is_some(),
        }
    }
}

/// SOURCE: a file, or a program's last statement.
#[derive(Args)]
#[command(group = ArgGroup::new("source").args(["path", "expression", "file"]).required(true).multiple(true))]
pub struct SourceArguments {
    /// A file to read in place of a program: .tif, .npy, .png, .asc, .csv or .tsv; PATH:HEADING picks a column
    #[arg(value_name = "PATH[:BAND]", conflicts_with_all = ["expression", "file"])]
    #[arg(value_hint = ValueHint::FilePath)]
    pub(super) path: Option<OsString>,

    #[command(flatten)]
    pub(super) program: ProgramArguments,
}

/// `--where`.
#[derive(Args)]
pub struct Filter {
    /// Take only the elements for which this holds; a PATH's values are called `x`
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub condition: Option<String>,
}

enum Part {
    Text(String),
    File(PathBuf),
}

/// Each `-e` and `-f`, in the order given, which clap's derived parsers do not keep.
pub(super) struct Parts(Vec<Part>);

impl Parts {
    /// Each part's origin and text.
    pub fn read(&self) -> Result<Vec<(String, String)>> {
        let read = |part: &Part| match part {
            Part::Text(text) => Ok((String::new(), text.clone())),
            Part::File(path) => read_program(path)
                .map(|text| (path.display().to_string(), text))
                .with_context(|| format!("cannot read {}", path.display())),
        };
        self.0.iter().map(read).collect()
    }
}

pub(super) fn read_program(path: &Path) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), limits::PROGRAM_BYTES);
    DecodeReaderBytes::new(File::open(path)?).take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "it is too long: a program may have {limit} bytes");
    ensure!(!bytes.contains(&0), "it holds binary data, not a program");
    // Only a comment can hold what is not UTF-8.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Args for Parts {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |name: &'static str, short, value: &'static str| {
            Arg::new(name).short(short).long(name).value_name(value).action(ArgAction::Append)
        };
        let text = flag("expression", 'e', "TEXT").allow_hyphen_values(true);
        let file = flag("file", 'f', "FILE").value_parser(value_parser!(PathBuf));
        command
            .arg(text.help("Statements of the program; several -e and -f join in order"))
            .arg(file.help("A file of statements"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Parts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let texts = matches.get_many("expression").into_iter().flatten().cloned().map(Part::Text);
        let files = matches.get_many("file").into_iter().flatten().cloned().map(Part::File);
        let mut parts: Vec<_> =
            places("expression").zip(texts).chain(places("file").zip(files)).collect();
        parts.sort_by_key(|(place, _)| *place);
        Ok(Self(parts.into_iter().map(|(_, part)| part).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
