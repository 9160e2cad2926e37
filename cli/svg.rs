//! What the charts share: their flag, their file, their colours and their heading.

use std::error::Error;
use std::path::{Path, PathBuf};

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::failure::Failure;
use crate::files;
use crate::files::Use;

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn = Result<(), Box<dyn Error>>;

const WIDTH: u32 = 760;
const LINE: u32 = 20;

#[derive(clap::Args)]
pub struct SvgFlag {
    /// Draw a chart [default: compare.svg]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "compare.svg")]
    svg: Option<PathBuf>,
}

impl SvgFlag {
    pub fn file(&self) -> Result<Option<Use>, Failure> {
        let checked =
            |path: &PathBuf| files::check_format("--svg", path, "SVG").map(|()| Use::output("--svg", path));
        self.svg.as_ref().map(checked).transpose()
    }

    /// If a chart is wanted, as the function `write`.
    pub fn write(
        &self,
        title: &str,
        notes: &[String],
        height: u32,
        draw: impl FnOnce(&Area) -> Drawn,
    ) -> Result<(), Failure> {
        self.svg.as_ref().map_or(Ok(()), |path| write(path, title, notes, height, draw))
    }
}

/// Has `draw` fill an area of this `height`, below a title and some `notes`.
pub fn write(
    path: &Path,
    title: &str,
    notes: &[String],
    height: u32,
    draw: impl FnOnce(&Area) -> Drawn,
) -> Result<(), Failure> {
    let text = || -> Result<String, Box<dyn Error>> {
        let (heading, mut svg) = (48 + LINE * notes.len() as u32, String::new());
        let whole = SVGBackend::with_string(&mut svg, (WIDTH, heading + height)).into_drawing_area();
        whole.fill(&WHITE)?;
        whole.draw_text(title, &font(21), (16, 14))?;
        for (line, note) in (0..).zip(notes) {
            whole.draw_text(note, &font(15), (16, 42 + LINE as i32 * line))?;
        }
        draw(&whole.split_vertically(heading).1)?;
        whole.present()?;
        drop(whole);
        Ok(svg)
    };
    let text = text().map_err(|error| Failure::cannot_write(path, error))?;
    files::write(path, |file| file.write_all(text.as_bytes()))
}

pub fn font(size: u32) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", size))
}

/// A row has the same colour in every chart: oranges for the CPU, and blues for the GPU.
pub fn colour(row: &str) -> RGBColor {
    match row {
        "cpu" => RGBColor(0xe0, 0x7b, 0x1a),
        "cpu-tree" | "cpu-wgsl" => RGBColor(0x9a, 0x3f, 0x0b),
        "gpu-direct" => RGBColor(0x8f, 0xbc, 0xe0),
        "gpu-indirect" => RGBColor(0x1f, 0x6f, 0xb4),
        "hybrid" => RGBColor(0x2c, 0x9a, 0x5b),
        "gpu-dispatch" => RGBColor(0x5b, 0x3c, 0x99),
        _ => RGBColor(0xb4, 0xbc, 0xc6),
    }
}
