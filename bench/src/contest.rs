//! A contest that outlives a contestant's failure, and that fits its turns to a time limit.

use std::time::{Duration, Instant};

use taskfront::gpu::{CompileOptions, Gpu, Layer, Policy};
use taskfront::{Report, RunOptions};
use taskfront_kernels::uts::{GpuSearch, Published};
use taskfront_kernels::{Error, Result};
use taskfront_measure::{Contestant, Sample, Timing, Turns};

const MOST_TURNS: u32 = 10;

type Run<'a> = Box<dyn Fn() -> Result<(Timing, Option<Report>)> + 'a>;

pub(crate) struct Entrant<'a> {
    pub name: String,
    run: Run<'a>,
    pub turns: Turns,
    /// Of its last run, if that was a Taskfront run.
    pub report: Option<Report>,
    /// What put it out of the contest.
    pub error: Option<Error>,
}

impl<'a> Entrant<'a> {
    pub fn new(name: impl Into<String>, run: impl Fn() -> Result<Timing> + 'a) -> Self {
        Self::with(name.into(), Box::new(move || Ok((run()?, None))))
    }

    /// The search checks a published tree's answer itself.
    pub fn search(
        name: impl Into<String>,
        search: &'a Result<GpuSearch>,
        tree: &'a Published,
        options: RunOptions,
    ) -> Self {
        Self::on_gpu(name, move || Ok(search.as_ref().map_err(Error::clone)?.run(&tree.tree, &options)?.1))
    }

    pub fn on_gpu(name: impl Into<String>, run: impl Fn() -> Result<Report> + 'a) -> Self {
        Self::with(name.into(), Box::new(move || run().map(|report| (Timing::from(&report), Some(report)))))
    }

    fn with(name: String, run: Run<'a>) -> Self {
        Self { name, run, turns: Turns::default(), report: None, error: None }
    }

    /// By the host's clock, which counts the trips to the host that each contestant chooses to make.
    pub fn rates(&self) -> Sample {
        self.turns.wall_rates()
    }

    fn contestant(&mut self) -> Contestant<'_, taskfront_kernels::Error> {
        let Self { run, report, error, .. } = self;
        Box::new(move || {
            if error.is_none() {
                match run() {
                    Ok((timing, last)) => {
                        *report = last;
                        return Ok(Some(timing));
                    }
                    Err(failure) => *error = Some(failure),
                }
            }
            Ok(None)
        })
    }
}

/// Each layer that the adapter has under each policy, by name. The default is first.
pub(crate) fn variants(gpu: &Gpu) -> impl Iterator<Item = (String, CompileOptions)> {
    let layers =
        [Layer::Scoped, Layer::Portable].into_iter().skip_while(|&layer| layer != gpu.adapter().layer());
    let named =
        |layer, policy| (format!("{layer} {policy}"), CompileOptions::default().layer(layer).policy(policy));
    layers.flat_map(move |layer| [Policy::Indirect, Policy::Direct].map(|policy| named(layer, policy)))
}

/// Gives each entrant one turn, and then as many as fit in `allowed`. Returns how many count: the first warms
/// the device up, and counts only if there is no time for another.
pub(crate) fn hold(entrants: &mut [Entrant], allowed: Duration) -> Result<u32> {
    let mut take_turns = |count| {
        let turns = taskfront_measure::alternate(
            &mut entrants.iter_mut().map(Entrant::contestant).collect::<Vec<_>>(),
            count,
        )?;
        entrants.iter_mut().zip(turns).for_each(|(entrant, turns)| entrant.turns = turns);
        Ok::<_, Error>(count)
    };
    let started = Instant::now();
    take_turns(1)?;
    match (allowed.div_duration_f64(started.elapsed()) as u32).saturating_sub(1).min(MOST_TURNS) {
        0 => Ok(1),
        more => take_turns(more),
    }
}

/// Prints each failure. Fails if any was more than a limit that the contestant states.
pub(crate) fn report_failures(entrants: &[Entrant]) -> Result<()> {
    let mut result = Ok(());
    for Entrant { name, error, .. } in entrants {
        match error {
            None => {}
            Some(error @ (Error::Limit(_) | Error::Runtime(taskfront::Error::TimedOut(_)))) => {
                println!("  {name}: not measured: {error}");
            }
            Some(error) => {
                println!("  {name}: FAILED: {error}");
                result = Err(error.clone());
            }
        }
    }
    result
}
