//! `taskfront compare grain`

mod sweep;

use self::sweep::{Point, Runner};
use plotters::prelude::*;
use serde_json::{Value, json};
use taskfront::gpu::Policy;
use taskfront_kernels::grain;
use taskfront_kernels::grain::{Dispatches, GpuTasks, LARGEST_DISPATCH, LARGEST_TASK};

use super::setting;
use crate::failure::Failure;
use crate::options::LaunchOptions;
use crate::outcome::merged;
use crate::svg::{Area, Drawn, SvgFlag, colour, font};
use crate::terminal::Terminal;

/// The CPU's rows, and then the GPU's.
const NAMES: [&str; 5] = ["cpu", "cpu-tree", "gpu-direct", "gpu-indirect", "gpu-dispatch"];

#[derive(clap::Args)]
pub struct Args {
    /// The turns that each row takes at each grain
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    #[command(flatten)]
    pub svg: SvgFlag,

    #[command(flatten)]
    launch: LaunchOptions,
}

struct Row {
    name: &'static str,
    points: Vec<Point>,
    /// The most steps a second that any row reached on this row's device.
    peak: f64,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (gpu, executor) = (args.launch.gpu_if_any(terminal)?, args.launch.executor(terminal)?);
    let (notes, about) = setting(&executor, gpu.as_ref(), args.runs);
    terminal.text(notes.join("\n"))?;

    let options = args.launch.run_options(terminal);
    let procedures = |work| grain::by_procedures(work, &executor, &options);
    let tree = |work| grain::by_tree(work, &executor, &options);
    let on_cpu: [(Runner, _); 2] = [(&procedures, LARGEST_TASK), (&tree, LARGEST_TASK)];
    let points = if let Some(gpu) = &gpu {
        let compile = |policy| GpuTasks::new(gpu, args.launch.compile_options().policy(policy));
        let (direct, indirect, plain) =
            (compile(Policy::Direct)?, compile(Policy::Indirect)?, Dispatches::new(gpu));
        let on_gpu: [(Runner, _); 3] = [
            (&|work| direct.run(work, &options), LARGEST_TASK),
            (&|work| indirect.run(work, &options), LARGEST_TASK),
            (&|work| plain.run(work, &options), LARGEST_DISPATCH),
        ];
        sweep::sweep(&[&on_cpu[..], &on_gpu].concat(), args.runs)?
    } else {
        sweep::sweep(&on_cpu, args.runs)?
    };
    let (cpu_points, gpu_points) = points.split_at(on_cpu.len());
    let rows: Vec<_> = [cpu_points, gpu_points]
        .into_iter()
        .flat_map(|device| {
            let peak = device.iter().flatten().map(Point::steps_per_second).fold(0.0, f64::max);
            device.iter().map(move |points| (points.clone(), peak))
        })
        .zip(NAMES)
        .map(|((points, peak), name)| Row { name, points, peak })
        .collect();

    terminal.text(table(&rows))?;
    terminal.json(merged(json!({ "rows": rows.iter().map(Row::json).collect::<Value>() }), about));
    args.svg.write("Throughput against task size", &notes, 400, |area| draw(area, &rows))
}

impl Row {
    fn half_efficiency_grain(&self) -> Option<f64> {
        sweep::half_efficiency_grain(&self.points, self.peak)
    }

    fn json(&self) -> Value {
        let point = |point: &Point| {
            let efficiency = point.steps_per_second() / self.peak;
            json!({ "grain": point.grain, "per_second": point.per_second, "efficiency": efficiency })
        };
        let points: Value = self.points.iter().map(point).collect();
        json!({ "name": self.name, "points": points, "half_efficiency_grain": self.half_efficiency_grain() })
    }
}

fn table(rows: &[Row]) -> String {
    let line = |first: &str, cell: &dyn Fn(&Row) -> String| {
        let cells: String = rows.iter().map(|row| format!(" {:>13}", cell(row))).collect();
        format!("\n  {first:>16}{cells}")
    };
    let mut text = "\nMillions of steps a second; a step is one dependent multiply-add".to_owned();
    text += &line("steps in a task", &|row| row.name.into());
    let longest = rows.iter().map(|row| &row.points).max_by_key(|points| points.len());
    for (place, Point { grain, .. }) in longest.into_iter().flatten().enumerate() {
        let cell = |point: &Point| format!("{:.1}", point.steps_per_second() / 1e6);
        text += &line(&grain.to_string(), &|row| row.points.get(place).map(cell).unwrap_or_default());
    }
    let half = |row: &Row| row.half_efficiency_grain().map_or("never".into(), |grain| format!("{grain:.0}"));
    text + &line("50% efficient at", &half) + "\n\nEfficiency is against the best figure of the same device."
}

fn draw(area: &Area, rows: &[Row]) -> Drawn {
    let points = || rows.iter().flat_map(|row| &row.points);
    let widest = points().map(|point| f64::from(point.grain)).fold(1.0, f64::max);
    let speeds = || points().map(Point::steps_per_second);
    let (slowest, fastest) = (speeds().fold(f64::MAX, f64::min), speeds().fold(0.0, f64::max));
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d((1.0..widest).log_scale(), (slowest / 2.0..fastest * 2.0).log_scale())?;
    let power = |value: &f64| format!("{value:.0e}");
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style(font(15)).x_label_formatter(&power).y_label_formatter(&power);
    mesh.x_desc("steps in a task; a dot marks 50% of the device's best").y_desc("steps a second").draw()?;
    for row in rows {
        let style = colour(row.name).stroke_width(2);
        let line = row.points.iter().map(|point| (f64::from(point.grain), point.steps_per_second()));
        let key = move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style);
        chart.draw_series([PathElement::new(line.collect::<Vec<_>>(), style)])?.label(row.name).legend(key);
        chart.draw_series(
            row.half_efficiency_grain().map(|grain| Circle::new((grain, row.peak / 2.0), 4, style.filled())),
        )?;
    }
    Ok(chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .label_font(font(15))
        .draw()?)
}
