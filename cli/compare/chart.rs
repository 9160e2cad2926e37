//! The HRF paper's figure: each tree's performance under both policies, normalised to HRF-direct.

use std::error::Error;

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::table::Table;

const DIRECT: RGBColor = RGBColor(0xb4, 0xbc, 0xc6);
const INDIRECT: RGBColor = RGBColor(0x1f, 0x6f, 0xb4);
/// In trees, which are 1 apart.
const BAR_WIDTH: f64 = 0.32;

/// The SVG. `setting` and `caveat` go under its title.
pub fn draw(tables: &[Table], setting: &str, caveat: Option<&str>) -> Result<String, Box<dyn Error>> {
    let bars: Vec<_> = tables
        .iter()
        .map(|table| &table.indirect_over_direct)
        .map(|r| (r.geometric_mean(), r.interval()))
        .collect();
    let tallest = bars.iter().map(|&(ratio, _)| ratio).fold(1.0, f64::max);
    // An interval from very few turns can be vast, and is cut at the top rather than flatten the bars.
    let reach = bars.iter().filter_map(|(_, interval)| Some(interval.as_ref()?.1)).fold(tallest, f64::max);
    let top = 1.25 * reach.min(2.0 * tallest);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (760, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let font = |size: u32| TextStyle::from(("sans-serif", size));
    area.draw_text("UTS performance, normalised to HRF-direct, with 95% intervals", &font(21), (16, 14))?;
    area.draw_text(setting, &font(15), (16, 42))?;
    if let Some(caveat) = caveat {
        area.draw_text(&format!("Note: {caveat}"), &font(15).color(&RGBColor(0xb0, 0x30, 0x20)), (16, 62))?;
    }

    let mut chart = ChartBuilder::on(&area)
        .margin(16)
        .margin_top(92)
        .x_label_area_size(24)
        .y_label_area_size(44)
        .build_cartesian_2d(-0.5..tables.len() as f64 - 0.5, 0.0..top)?;
    chart.configure_mesh().disable_x_mesh().x_labels(0).max_light_lines(0).label_style(font(15)).draw()?;

    let places = || (0..bars.len()).map(|place| place as f64);
    for (label, colour, left) in [("HRF-direct", DIRECT, -BAR_WIDTH), ("HRF-indirect", INDIRECT, 0.0)] {
        let bar = |(x, &(ratio, _)): (f64, &(f64, _))| {
            let height = if colour == DIRECT { 1.0 } else { ratio };
            Rectangle::new([(x + left, 0.0), (x + left + BAR_WIDTH, height)], colour.filled())
        };
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled());
        chart.draw_series(places().zip(&bars).map(bar))?.label(label).legend(key);
    }
    let centred = |size, edge| font(size).pos(Pos::new(HPos::Center, edge));
    for ((x, &(ratio, interval)), table) in places().zip(&bars).zip(tables) {
        let (middle, (low, high)) = (x + BAR_WIDTH / 2.0, interval.unwrap_or((ratio, ratio)));
        chart.draw_series(
            interval.map(|_| ErrorBar::new_vertical(middle, low, ratio, high.min(top), BLACK, 8)),
        )?;
        let (value_x, value_y) = chart.backend_coord(&(middle, high.min(top)));
        area.draw_text(&format!("{ratio:.2}"), &centred(15, VPos::Bottom), (value_x, value_y - 4))?;
        let (name_x, name_y) = chart.backend_coord(&(x, 0.0));
        area.draw_text(&table.name, &centred(17, VPos::Top), (name_x, name_y + 8))?;
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font(font(15)).draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
