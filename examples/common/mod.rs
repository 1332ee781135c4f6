//! What the examples that draw share.

mod output;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use evi::{Model, Rational};
use indicatif::{ProgressBar, ProgressStyle};
use plotters::chart::MeshStyle;
use plotters::coord::Shift;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::prelude::*;

pub(crate) use output::Result;

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
pub(crate) const COLOURS: [RGBColor; 7] = [
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
];

const LEGEND_WIDTH: i32 = 210;

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(crate) const FONT: (&str, u32) = ("sans-serif", 18);
pub(crate) const TITLE_FONT: (&str, u32) = ("sans-serif", 23);

pub(crate) fn read_model(path: &Path) -> Result<Model<Rational>> {
    let read = || Model::read_csv(File::open(path)?);
    Ok(read().map_err(|error| format!("{}: {error}", path.display()))?)
}

/// A bar on stderr, if that is a terminal.
pub(crate) fn progress(length: u64) -> Result<ProgressBar> {
    Ok(ProgressBar::new(length)
        .with_style(ProgressStyle::with_template("{wide_bar} {percent}% {elapsed}")?))
}

/// A chart's frame, with room on the right for [`legend`].
pub(crate) fn frame<'a, 'b, 'c>(
    area: &'a Area<'b>,
    title: &str,
) -> ChartBuilder<'a, 'c, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    // The SVG backend escapes markup, but passes on control characters, which XML forbids.
    let title = title.replace(char::is_control, " ");
    builder
        .caption(title, TITLE_FONT)
        .margin(16)
        .margin_right(LEGEND_WIDTH)
        .x_label_area_size(52)
        .y_label_area_size(80);
    builder
}

/// A line chart's axes and main grid lines, ready for their labels.
pub(crate) fn axes<'a, 'b, 'c, X, Y>(
    chart: &'c mut ChartContext<'a, SVGBackend<'b>, Cartesian2d<X, Y>>,
) -> MeshStyle<'a, 'c, X, Y, SVGBackend<'b>>
where
    X: Ranged + ValueFormatter<X::ValueType>,
    Y: Ranged + ValueFormatter<Y::ValueType>,
{
    let mut mesh = chart.configure_mesh();
    // Asking for no light lines hangs plotters on an integer axis, so they are hidden instead.
    mesh.max_light_lines(1).light_line_style(TRANSPARENT).label_style(FONT);
    mesh
}

/// Draws a legend in that room, where it hides nothing: a name beside a sample of each line.
pub(crate) fn legend(area: &Area<'_>, lines: &[(String, ShapeStyle)]) -> Result<()> {
    let left = area.dim_in_pixel().0 as i32 - LEGEND_WIDTH + 12;
    for ((name, style), y) in lines.iter().zip((60..).step_by(26)) {
        area.draw(&PathElement::new([(left, y), (left + 26, y)], *style))?;
        area.draw(&Text::new(name.as_str(), (left + 34, y - 7), FONT))?;
    }
    Ok(())
}

/// Writes a file, or says which one could not be written.
pub(crate) fn save(path: &Path, text: &str) -> Result<()> {
    Ok(std::fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))?)
}

/// Draws a plot on white, and saves it. The backend's own writing drops errors.
pub(crate) fn save_plot(
    path: &Path,
    size: (u32, u32),
    draw: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<()> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    draw(&area)?;
    area.present()?;
    drop(area);
    save(path, &svg)
}

/// Prints the text of a run, or its error with exit code 2.
pub(crate) fn finish(result: Result<String>) -> std::process::ExitCode {
    output::exit(
        result
            .and_then(|text| output::print(|out| out.write_all(text.as_bytes())))
            .map(|()| 0.into()),
    )
}
