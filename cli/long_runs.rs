//! The options for a run that is long: checkpoints, a second opinion and a governor.

use std::path::{Path, PathBuf};
use std::time::Duration;

use taskfront::RunOptions;
use taskfront::run::Governor;

use crate::failure::{Exit, Failure};
use crate::files::Use;

#[derive(clap::Args)]
#[command(next_help_heading = "Long runs")]
pub struct LongOptions {
    /// Keep the run's state in this file, also on a timeout or a signal
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// The time between checkpoints. With --resume alone they replace that file [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    checkpoint_every: Option<Duration>,

    /// Go on from this checkpoint of the same command, on any devices
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,

    /// Run twice, on different devices if there are two, and fail if the answers differ
    #[arg(long)]
    pub verify: bool,

    /// Work for only this share of the time, as in 50% or 0.5
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true, value_parser = share)]
    share: Option<f64>,

    /// Slow down while any of Linux's thermal zones is above this many degrees Celsius
    #[arg(long, value_name = "DEGREES", value_parser = clap::value_parser!(u8).range(1..))]
    max_temperature: Option<u8>,
}

/// Which run of a command it is. The second, for `--verify`, has files of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    First,
    Second { resumes: bool },
}

impl Turn {
    /// This run's checkpoint, given the first run's.
    fn file(self, first: &Path) -> PathBuf {
        if self == Self::First { first.into() } else { first.with_added_extension("verify") }
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share
        .filter(|share| (Governor::LEAST_SHARE..=1.0).contains(share))
        .ok_or("expected 1% to 100%, or 0.01 to 1")
}

impl LongOptions {
    /// The flags given that need the program itself to run, and not a task tree in its place.
    pub fn flags(&self) -> Vec<&'static str> {
        let flags = [
            ("--checkpoint", self.checkpoint.is_some()),
            ("--checkpoint-every", self.checkpoint_every.is_some()),
            ("--resume", self.resume.is_some()),
            ("--share", self.share.is_some()),
            ("--max-temperature", self.max_temperature.is_some()),
        ];
        flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)).collect()
    }

    /// The file that checkpoints go to.
    pub fn file(&self) -> Option<&Path> {
        self.checkpoint.as_deref().or(self.checkpoint_every.and(self.resume.as_deref()))
    }

    pub fn saves_nothing_more(&self) -> bool {
        self.resume.is_some() && self.file().is_none()
    }

    /// The checkpoints that are read and written, with those of the second run of `--verify`.
    pub fn files(&self) -> Vec<Use> {
        let turns = [Turn::First].into_iter().chain(self.verify.then_some(Turn::Second { resumes: true }));
        let uses = |(number, turn): (usize, Turn)| {
            let read = self.resume.as_deref().map(|path| Use::input("--resume", &turn.file(path)));
            let written = self.file().map(|path| Use::output("--checkpoint", &turn.file(path)));
            read.into_iter().chain(written).map(move |file| file.holding(format!("checkpoint {number}")))
        };
        turns.enumerate().flat_map(uses).collect()
    }

    /// Fails now, and not once the devices are ready.
    pub fn check(&self) -> Result<(), Failure> {
        if self.checkpoint_every.is_some() && self.file().is_none() {
            return Err(Failure::bad_input("--checkpoint-every needs --checkpoint FILE"));
        }
        if let Some(Err(error)) = self.max_temperature.map(|_| Governor::temperature()) {
            return Err(Failure::new(Exit::Failed, format!("--max-temperature: {error}")));
        }
        Ok(())
    }

    /// The checkpoint that a `turn` resumes.
    pub fn resumed(&self, turn: Turn) -> Option<PathBuf> {
        self.resume.as_deref().map(|path| turn.file(path)).filter(|_| turn != Turn::Second { resumes: false })
    }

    pub fn apply(&self, options: RunOptions, turn: Turn) -> RunOptions {
        let of_turn = |path| turn.file(path);
        let options = self.resumed(turn).into_iter().fold(options, RunOptions::resume);
        let options = self.file().map(of_turn).into_iter().fold(options, RunOptions::checkpoint);
        let options = self.checkpoint_every.into_iter().fold(options, RunOptions::checkpoint_every);
        let governor = self.share.into_iter().fold(Governor::default(), Governor::share);
        let cooled =
            |governor: Governor, degrees: u8| governor.ceiling(degrees.into(), Governor::temperature);
        options.governor(self.max_temperature.into_iter().fold(governor, cooled))
    }
}
