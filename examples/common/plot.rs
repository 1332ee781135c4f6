//! The parts of a plot.

use std::ops::Range;
use std::path::Path;

use plotters::chart::MeshStyle;
use plotters::coord::Shift;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::{Result, save};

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

/// In pixels.
pub(crate) const PLOT: (u32, u32) = (960, 540);
pub(crate) const LEGEND_WIDTH: i32 = 230;
pub(crate) const LEGEND_TOP: u32 = 75;
pub(crate) const LEGEND_LINE: u32 = 28;

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(crate) const FONT: (&str, u32) = ("sans-serif", 18);
const TITLE_FONT: (&str, u32) = ("sans-serif", 23);

/// The SVG backend escapes markup, but passes on control characters, which XML forbids.
fn as_text(title: &str) -> String {
    title.replace(char::is_control, " ")
}

/// What is left of an area below a title.
pub(crate) fn titled<'a>(area: &Area<'a>, title: &str) -> Result<Area<'a>> {
    Ok(area.margin(8, 0, 0, 0).titled(&as_text(title), TITLE_FONT)?)
}

/// A chart's frame below a title, with room on the right for [`legend`].
pub(crate) fn frame<'a, 'b, 'c>(area: &'a Area<'b>) -> ChartBuilder<'a, 'c, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(16).margin_right(LEGEND_WIDTH + 16).x_label_area_size(52).y_label_area_size(80);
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

/// A logarithmic axis. It is drawn as exponents, which cannot overflow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decades {
    low: f64,
    high: f64,
}

impl Decades {
    /// Whole exponents round the positive ones among some numbers.
    pub(crate) fn round(numbers: impl Iterator<Item = f64>) -> Self {
        let exponents = numbers.map(f64::log10).filter(|exponent| exponent.is_finite());
        let (low, high) =
            exponents.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        if low <= high {
            Self { low: (low - 0.1).floor(), high: (high + 0.1).ceil() }
        } else {
            Self { low: -1.0, high: 1.0 }
        }
    }

    pub(crate) fn range(self) -> Range<f64> {
        self.low..self.high
    }

    /// How many labels to ask for, so that each is at a whole exponent.
    pub(crate) fn labels(self, most: usize) -> usize {
        most.min((self.high - self.low) as usize + 1)
    }

    /// What is not positive goes to the bottom.
    pub(crate) fn place(self, number: f64) -> f64 {
        number.log10().max(self.low).min(self.high)
    }

    /// A whole exponent as a power of ten.
    pub(crate) fn label(exponent: &f64) -> String {
        const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
        let raised = |c: char| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
        let digits: String = (*exponent as i64).to_string().chars().map(raised).collect();
        if exponent.fract() == 0.0 { format!("10{digits}") } else { String::new() }
    }
}

/// Draws what a legend's name stands for, round a pixel.
pub(crate) type Sample = Box<dyn Fn(&Area<'_>, (i32, i32)) -> Result<()>>;

/// That of a line.
pub(crate) fn line(style: ShapeStyle, is_dashed: bool) -> Sample {
    Box::new(move |area, (x, y)| {
        let ends = [(x - 15, y), (x + 15, y)];
        Ok(if is_dashed {
            area.draw(&DashedPathElement::new(ends, 6, 4, style))
        } else {
            area.draw(&PathElement::new(ends, style))
        }?)
    })
}

/// Draws a legend in the room on the right, where it hides nothing.
pub(crate) fn legend(area: &Area<'_>, lines: &[(String, Sample)]) -> Result<()> {
    let left = area.dim_in_pixel().0 as i32 - LEGEND_WIDTH + 20;
    for ((name, sample), y) in lines.iter().zip((LEGEND_TOP as i32..).step_by(LEGEND_LINE as usize))
    {
        sample(area, (left, y))?;
        area.draw(&Text::new(name.as_str(), (left + 24, y - 7), FONT))?;
    }
    Ok(())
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
