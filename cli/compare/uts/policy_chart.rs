//! The HRF paper's figure: each tree's performance under both policies, normalised to HRF-direct.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::compare::table::Table;
use crate::svg::{Area, Drawn, colour, font};

pub const HEIGHT: u32 = 380;
/// In trees, which are 1 apart.
const BAR_WIDTH: f64 = 0.32;

/// Each of `tables` must have the GPU's rows.
pub fn draw(area: &Area, tables: &[Table]) -> Drawn {
    let bars: Vec<_> = tables
        .iter()
        .filter_map(Table::indirect_over_direct)
        .map(|r| (r.geometric_mean(), r.interval()))
        .collect();
    let tallest = bars.iter().map(|&(ratio, _)| ratio).fold(1.0, f64::max);
    // An interval from very few turns can be vast, and is cut at the top rather than flatten the bars.
    let reach = bars.iter().filter_map(|(_, interval)| Some(interval.as_ref()?.1)).fold(tallest, f64::max);
    let top = 1.25 * reach.min(2.0 * tallest);

    area.draw_text("GPU performance, normalised to HRF-direct, with 95% intervals", &font(21), (16, 14))?;
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .margin_top(48)
        .x_label_area_size(24)
        .y_label_area_size(44)
        .build_cartesian_2d(-0.5..tables.len() as f64 - 0.5, 0.0..top)?;
    chart.configure_mesh().disable_x_mesh().x_labels(0).max_light_lines(0).label_style(font(15)).draw()?;

    let places = || (0..bars.len()).map(|place| place as f64);
    for (label, is_direct) in [("HRF-direct", true), ("HRF-indirect", false)] {
        let (colour, left) =
            if is_direct { (colour("gpu-direct"), -BAR_WIDTH) } else { (colour("gpu-indirect"), 0.0) };
        let bar = |(x, &(ratio, _)): (f64, &(f64, _))| {
            let height = if is_direct { 1.0 } else { ratio };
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
    Ok(())
}
