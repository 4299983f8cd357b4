//! Drawing a plot as SVG. The page's style colours its axes and labels.

use std::error::Error;

use plotters::prelude::*;

use crate::page::Plot;

/// Each is about the size at which it is shown, so that its labels can be read.
pub const HALF: (u32, u32) = (420, 210);
pub const WIDE: (u32, u32) = (880, 140);
pub const PHONE: (u32, u32) = (340, 160);
/// In the order of the page's `line0` to `line2`.
const COLOURS: [RGBColor; 3] = [RGBColor(0x2f, 0x7d, 0xe1), RGBColor(0xd9, 0x8a, 0x0b), RGBColor(0xc2, 0x40, 0x8f)];
/// Keeps the figures of a damaged report within what axes can be made for.
const LARGEST: f64 = 1e12;
const SMALLEST_AXIS: f64 = 1e-3;
/// A line with fewer points has them marked.
const MARKED_POINTS: usize = 30;

pub fn draw(plot: &Plot, size: (u32, u32)) -> String {
    let mut svg = String::new();
    draw_into(plot, size, &mut svg).map_or(String::new(), |()| svg)
}

fn draw_into(plot: &Plot, size: (u32, u32), svg: &mut String) -> Result<(), Box<dyn Error>> {
    let bounded = |&(x, y): &(f64, Option<f64>)| (x.clamp(0.0, LARGEST), y.unwrap_or(0.0).clamp(0.0, LARGEST));
    let points = plot.lines.iter().flat_map(|line| &line.points).map(bounded);
    let (right, top) = points.fold((1.0, 0.0), |(right, top), (x, y)| (x.max(right), y.max(top)));
    let top = if top < SMALLEST_AXIS { 1.0 } else { top * 1.1 };
    let area = SVGBackend::with_string(svg, size).into_drawing_area();
    let mut builder = ChartBuilder::on(&area);
    let mut chart = builder
        .margin(10)
        .margin_right(24)
        .x_label_area_size(32)
        .y_label_area_size(44)
        .build_cartesian_2d(0.0..right, 0.0..top)?;
    let step_at = |x: &f64| plot.steps.get(*x as usize).filter(|_| x.fract() == 0.0).cloned().unwrap_or_default();
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(plot.steps.len().max(8).min(size.0 as usize / 40))
        .y_labels(5)
        .x_desc(plot.axis)
        .x_label_formatter(&|x| if plot.steps.is_empty() { short(x) } else { step_at(x) })
        .y_label_formatter(&short)
        .label_style(("sans-serif", 14))
        .draw()?;
    for (line, colour) in plot.lines.iter().zip(COLOURS) {
        for unbroken in line.points.split(|(_, height)| height.is_none()).filter(|points| !points.is_empty()) {
            let mark = if line.points.len() < MARKED_POINTS || unbroken.len() == 1 { 2 } else { 0 };
            let style = colour.filled().stroke_width(2);
            chart.draw_series(LineSeries::new(unbroken.iter().map(bounded), style).point_size(mark))?;
        }
    }
    Ok(area.present()?)
}

/// `0.25`, `40`, `12k`.
fn short(figure: &f64) -> String {
    let (figure, unit) = if *figure >= 10_000.0 { (figure / 1000.0, "k") } else { (*figure, "") };
    format!("{}{unit}", (figure * 10_000.0).round() / 10_000.0)
}
