//! Draws the zones' values over the exact solution.

use std::path::Path;

use plotters::prelude::*;

use crate::common::Result;
use crate::exact::{Gas, solution};

type Quantity = (&'static str, fn(Gas) -> f64, f64);

/// Each has its name, its value, and the top of its axis.
const QUANTITIES: [Quantity; 4] = [
    ("Density", |gas| gas.density, 1.1),
    ("Velocity", |gas| gas.velocity, 1.1),
    ("Pressure", |gas| gas.pressure, 1.1),
    ("Internal energy", Gas::energy, 3.5),
];

pub fn save(path: &Path, profile: &[(f64, Gas)], time: f64) -> Result {
    let page = SVGBackend::new(path, (900, 640)).into_drawing_area();
    page.fill(&WHITE)?;
    let title = format!(
        "Sod's shock tube at t = {time}: {} zones (dots), and the exact solution (line)",
        profile.len()
    );
    for (panel, (name, value, top)) in
        page.titled(&title, ("sans-serif", 20))?.split_evenly((2, 2)).iter().zip(QUANTITIES)
    {
        let mut chart = ChartBuilder::on(panel)
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(48)
            .build_cartesian_2d(0.0..1.0, -0.05..top)?;
        chart.configure_mesh().disable_mesh().x_desc("Place").y_desc(name).draw()?;
        chart.draw_series(
            profile
                .iter()
                .map(|&(place, gas)| Circle::new((place, value(gas)), 2, RGBColor(86, 150, 220).filled())),
        )?;
        let places = (0..=1000).map(|step| f64::from(step) / 1000.0);
        chart.draw_series([PathElement::new(
            Vec::from_iter(places.map(|place| (place, value(solution(place, time))))),
            BLACK,
        )])?;
    }
    page.present()?;
    println!("Saved {}", path.display());
    Ok(())
}
