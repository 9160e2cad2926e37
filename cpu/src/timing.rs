//! How long a kind of task takes, and whether vector or scalar code runs it sooner.
//!
//! Vector code loses when its lanes diverge or gather, and no analysis of the text can say how much they will. So now and
//! then a few tasks of a batch run in each form, and the quicker form takes the batches that follow.

/// A batch is meant to take about this long, so that its thread soon sees a signal or a thief.
pub const BATCH_NANOSECONDS: f32 = 100_000.0;
/// A comparison of the two forms may take about this share of the time.
const SHARE_FOR_TRIALS: f32 = 1.0 / 40.0;
/// Reading the clock takes about 25 ns, so a shorter stretch of work is not timed.
const LEAST_TIMED_NANOSECONDS: f32 = 4000.0;
/// What a task is taken to cost until one has been timed. It is high, so that the first batch is small.
const FIRST_NANOSECONDS: f32 = 10_000.0;
/// The weight that earlier measurements keep when there is a new one.
const MEMORY: f32 = 0.75;

/// Some time, and the tasks or vectors that ran in it. Both fade as more is added.
#[derive(Clone, Copy)]
struct Average {
    nanoseconds: f32,
    count: f32,
}

impl Average {
    const NONE: Self = Self { nanoseconds: 0.0, count: 0.0 };

    fn add(&mut self, nanoseconds: f32, count: usize) -> f32 {
        *self = Self {
            nanoseconds: MEMORY * self.nanoseconds + nanoseconds,
            count: MEMORY * self.count + count as f32,
        };
        self.nanoseconds / self.count
    }
}

#[derive(Clone)]
pub struct Timing {
    /// The time that a task takes, in whichever form it runs.
    pub nanoseconds: f32,
    /// How many tasks take about [`BATCH_NANOSECONDS`].
    pub batch: usize,
    batches: Average,
    /// The time that is thought to have gone on batches since one was timed, and the batches that it was.
    untimed: (f32, u32),
    /// The lanes of the vector form, or 0 if there is only one form.
    pub lanes: usize,
    /// The time of one vector of tasks, over that of one task in scalar code.
    slowdown: f32,
    trials: [Average; 2],
    since_trial: f32,
}

impl Timing {
    pub fn of_one_form() -> Self {
        Self::of_two_forms(0, 0.0)
    }

    /// `slowdown` is a guess, which the first trial replaces.
    pub fn of_two_forms(lanes: u32, slowdown: f32) -> Self {
        let (batches, trials, lanes) = (Average::NONE, [Average::NONE; 2], lanes as usize);
        Self {
            nanoseconds: FIRST_NANOSECONDS,
            batch: (BATCH_NANOSECONDS / FIRST_NANOSECONDS) as usize,
            batches,
            untimed: (0.0, 0),
            lanes,
            slowdown,
            trials,
            since_trial: 0.0,
        }
    }

    /// Whether vector code is the quicker for this many `tasks`.
    #[inline]
    pub fn prefers_vectors(&self, tasks: usize) -> bool {
        let vectors = || (tasks + self.lanes - 1) >> self.lanes.trailing_zeros();
        tasks > 1 && self.lanes > 0 && f32::from(vectors() as u16) * self.slowdown < f32::from(tasks as u16)
    }

    /// Whether to time the next batch, of this many `tasks`. Tasks may grow longer, so even quick ones are timed at times.
    #[inline]
    pub fn is_due(&mut self, tasks: usize) -> bool {
        self.untimed = (self.untimed.0 + self.nanoseconds * tasks as u16 as f32, self.untimed.1 + 1);
        self.untimed.0 > LEAST_TIMED_NANOSECONDS || self.untimed.1 >= 128
    }

    pub fn record(&mut self, nanoseconds: f32, tasks: usize) {
        self.since_trial += nanoseconds + (self.untimed.0 - self.nanoseconds * tasks as f32);
        (self.nanoseconds, self.untimed) = (self.batches.add(nanoseconds, tasks), (0.0, 0));
        self.batch = (BATCH_NANOSECONDS / self.nanoseconds) as usize;
    }

    /// Whether to start a batch of this many `tasks` with a vector of them in each form.
    pub fn wants_trial(&self, tasks: usize) -> bool {
        let vector = self.nanoseconds * self.lanes as f32;
        let slower = vector * (self.lanes as f32 / self.slowdown).max(self.slowdown / self.lanes as f32);
        self.lanes > 0
            && tasks >= 2 * self.lanes
            && SHARE_FOR_TRIALS * self.since_trial > slower.max(LEAST_TIMED_NANOSECONDS)
    }

    /// Notes the times of so many `vectors` of tasks in scalar code, and of as many in vector code.
    pub fn record_trial(&mut self, [scalar, vector]: [f32; 2], vectors: usize) {
        self.slowdown =
            self.trials[1].add(vector, vectors) / self.trials[0].add(scalar, vectors * self.lanes).max(0.1);
        self.since_trial = 0.0;
    }

    /// How many vectors of a batch of this many `tasks` each form runs in a trial. It is enough for the clock to see.
    pub fn vectors_in_trial(&self, tasks: usize) -> usize {
        let wanted = LEAST_TIMED_NANOSECONDS / 8.0 / (self.nanoseconds * self.lanes as f32);
        (wanted as usize).clamp(1, tasks / (2 * self.lanes))
    }
}
