//! `--trace`: a command's timeline, as JSON for Perfetto or as a picture.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use plotters::prelude::*;
use taskfront::run::{Event, Trace, Track};

use crate::failure::Failure;
use crate::svg::{Area, Drawn, font};
use crate::{files, svg};

const ROW: i32 = 26;
const LABELS: i32 = 215;
const NAMES_IN_KEY: usize = 12;
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x1f, 0x6f, 0xb4),
    RGBColor(0xe0, 0x7b, 0x1a),
    RGBColor(0x2c, 0x9a, 0x5b),
    RGBColor(0xc0, 0x39, 0x4b),
    RGBColor(0x5b, 0x3c, 0x99),
    RGBColor(0x8f, 0xbc, 0xe0),
    RGBColor(0x9a, 0x6b, 0x3b),
    RGBColor(0xd9, 0x8c, 0xc3),
];

pub fn write(trace: &Trace, path: &Path) -> Result<(), Failure> {
    if files::has_extension(path, "svg") {
        let events = trace.events();
        let timeline = Timeline::new(&events);
        return svg::write(path, "Timeline", &[], timeline.height(), |area| timeline.draw(area));
    }
    files::write(path, |file| trace.write_json(file))
}

struct Timeline<'a> {
    /// A row for each track's spans, and then one for each counter.
    rows: Vec<(String, Vec<&'a Event>)>,
    /// By rank, the row of its network.
    networks: BTreeMap<u32, i32>,
    names: Vec<&'a str>,
    /// In seconds.
    first: f64,
    length: f64,
}

fn end(event: &Event) -> f64 {
    (event.start + event.duration.unwrap_or_default()).as_secs_f64()
}

impl<'a> Timeline<'a> {
    fn new(events: &'a [Event]) -> Self {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for event in events {
            let counter = event.duration.is_none().then(|| event.title().into_owned());
            rows.entry((event.rank, counter, event.track)).or_default().push(event);
        }
        for victim in events.iter().filter_map(|event| Some(event.victim?.0)) {
            rows.entry((victim, None, Track::Network)).or_default();
        }
        let networks = rows.keys().zip(0..).filter(|((.., track), _)| *track == Track::Network);
        let networks = BTreeMap::from_iter(networks.map(|((rank, ..), row)| (*rank, row)));
        let has_ranks = rows.keys().any(|(rank, ..)| *rank > 0);
        let rows = rows.into_iter().map(|((rank, counter, track), events)| {
            let label = counter.unwrap_or_else(|| track.to_string());
            (if has_ranks { format!("rank {rank}: {label}") } else { label }, events)
        });
        let names = BTreeSet::from_iter(
            events.iter().filter(|event| event.duration.is_some()).map(|event| &*event.name),
        );
        let first = events.first().map_or(0.0, |event| event.start.as_secs_f64());
        let length = (events.iter().map(end).fold(first, f64::max) - first).max(1e-6);
        Self { rows: rows.collect(), networks, names: names.into_iter().collect(), first, length }
    }

    fn height(&self) -> u32 {
        ROW as u32 * (self.rows.len() + 2 + self.names.len().min(NAMES_IN_KEY).div_ceil(4)) as u32
    }

    fn colour(&self, name: &str) -> RGBColor {
        match name {
            "busy" => RGBColor(0xb4, 0xbc, 0xc6),
            "parked" => RGBColor(0xee, 0xf0, 0xf3),
            _ => COLOURS[self.names.partition_point(|&known| known < name) % COLOURS.len()],
        }
    }

    fn draw(&self, area: &Area) -> Drawn {
        let width = area.dim_in_pixel().0 as i32 - LABELS - 60;
        let x = |seconds: f64| ((seconds - self.first) / self.length * f64::from(width - 1)) as usize;
        for (top, (label, events)) in (0..).step_by(ROW as usize).zip(&self.rows) {
            area.draw_text(label, &font(13), (16, top + 6))?;
            // What each column of pixels shows, so that the picture's size does not grow with the trace's.
            let (mut columns, most) =
                (vec![None; width as usize], events.iter().map(|event| event.amount).max().unwrap_or(0));
            for event in events {
                let start = x(event.start.as_secs_f64());
                if event.duration.is_some() {
                    columns[start..=x(end(event))].fill(Some((self.colour(&event.name).rgb(), ROW - 6)));
                } else {
                    let bar = Some((
                        COLOURS[5].rgb(),
                        (event.amount as f64 / most.max(1) as f64 * f64::from(ROW - 6)).ceil() as i32,
                    ));
                    columns[start] = columns[start].max(bar);
                    columns[start + 1..].fill(bar);
                }
            }
            let mut left = LABELS;
            for run in columns.chunk_by(|a, b| a == b) {
                if let Some(((red, green, blue), height @ 1..)) = run[0] {
                    let corners = [(left, top + ROW - 3 - height), (left + run.len() as i32, top + ROW - 3)];
                    area.draw(&Rectangle::new(corners, RGBColor(red, green, blue).filled()))?;
                }
                left += run.len() as i32;
            }
            if events.first().is_some_and(|event| event.duration.is_none()) {
                area.draw_text(&format!("≤ {most}"), &font(12), (LABELS + width + 4, top + 6))?;
            }
        }
        // Steals that fall on the same pixels are one arrow.
        let point = |rank: u32, at: Duration| {
            (LABELS + x(at.as_secs_f64()) as i32, ROW * self.networks[&rank] + ROW / 2)
        };
        let steals = self.rows.iter().flat_map(|(_, events)| events);
        let steals = steals.filter_map(|event| {
            event.victim.map(|(victim, sent)| [point(victim, sent), point(event.rank, event.start)])
        });
        for [from, (x, y)] in BTreeSet::from_iter(steals) {
            let back = if y > from.1 { y - 7 } else { y + 7 };
            area.draw(&PathElement::new([from, (x, y)], BLACK.mix(0.6)))?;
            area.draw(&Polygon::new([(x, y), (x - 3, back), (x + 3, back)], BLACK.mix(0.6)))?;
        }
        let below = ROW * self.rows.len() as i32;
        for quarter in 0..=4 {
            let (at, millis) = (LABELS + width * quarter / 4, 250.0 * self.length * f64::from(quarter));
            area.draw(&PathElement::new([(at, below), (at, below + 5)], BLACK))?;
            area.draw_text(&format!("{millis:.1} ms"), &font(12), (at - 16, below + 8))?;
        }
        for (place, name) in (0..).zip(self.names.iter().take(NAMES_IN_KEY)) {
            let (left, top) = (16 + 180 * (place % 4), below + ROW * (place / 4) + 40);
            area.draw(&Rectangle::new([(left, top), (left + 12, top + 12)], self.colour(name).filled()))?;
            area.draw_text(&name.replace(char::is_control, " "), &font(13), (left + 18, top))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_the_picture() {
        let (trace, folder) = (Trace::new(), tempfile::tempdir().unwrap());
        trace.span(Track::Cpu(0), "</text><script>&\u{1}", std::time::Instant::now(), 0);
        write(&trace, &folder.path().join("t.svg")).unwrap();
        let svg = std::fs::read_to_string(folder.path().join("t.svg")).unwrap();
        assert!(svg.contains("&lt;/text&gt;&lt;script&gt;&amp; ") && !svg.contains('\u{1}'), "{svg}");
    }
}
