//! A bar for each row of each table, inside an outline of its device's ceiling if it has one.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use taskfront_measure::Sample;

use super::table::Table;
use crate::svg::{Area, Drawn, colour, font};

const ROW: i32 = 26;
/// Where the bars start, and the length of the longest.
const LEFT: i32 = 120;
const LONGEST: f64 = 430.0;

fn bars(table: &Table) -> impl Iterator<Item = &(&'static str, Sample)> {
    table.rows.iter().filter(|(name, _)| !name.ends_with("ceiling"))
}

pub fn height(tables: &[Table]) -> u32 {
    tables.iter().map(|table| (1 + bars(table).count() as u32) * ROW as u32).sum::<u32>() + 16
}

pub fn draw(area: &Area, tables: &[Table]) -> Drawn {
    let fastest =
        tables.iter().flat_map(|table| &table.rows).map(|(_, rates)| rates.median()).fold(0.0, f64::max);
    let end = |rates: &Sample| LEFT + (LONGEST * rates.median() / fastest).ceil() as i32;
    let text = |size, side| font(size).pos(Pos::new(side, VPos::Center));
    let mut y = ROW / 2;
    for table in tables {
        area.draw_text(&table.name, &text(17, HPos::Left), (16, y))?;
        for (name, rates) in bars(table) {
            y += ROW;
            let bar = |rates, style| Rectangle::new([(LEFT, y - 9), (end(rates), y + 9)], style);
            let (mut label, mut reach) = (format!("{:.1}", rates.median() / 1e6), end(rates));
            if let Some(ceiling) = table.ceiling_of(name) {
                area.draw(&bar(ceiling, colour(name).into()))?;
                label += &format!(", of a ceiling of {:.1}", ceiling.median() / 1e6);
                reach = reach.max(end(ceiling));
            }
            area.draw(&bar(rates, colour(name).filled()))?;
            area.draw_text(name, &text(15, HPos::Right), (LEFT - 8, y))?;
            area.draw_text(&label, &text(15, HPos::Left), (reach + 8, y))?;
        }
        y += ROW;
    }
    Ok(())
}
