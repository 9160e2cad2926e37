//! The program's two tasks on the CPU, so that a run can move between devices.

use std::marker::PhantomData;
use std::ops::Add;

use bytemuck::Pod;
use taskfront::cpu::{Migrant, Spawner, TaskTree};
use taskfront::{Program, Report, RunOptions};

use super::Fib;
use crate::Result;

pub(super) trait Number:
    Pod + Default + Send + Sync + Add<Output = Self> + From<u32> + Into<u64>
{
}

impl Number for u32 {}
impl Number for u64 {}

#[derive(Clone, Copy)]
enum Call<N> {
    Fib(u32),
    Add([N; 2]),
}

impl<N: Number> Migrant for Call<N> {
    fn to_task(&self) -> (Option<&str>, &[u8]) {
        match self {
            Self::Fib(n) => (Some("fib"), bytemuck::bytes_of(n)),
            Self::Add(terms) => (Some("add"), bytemuck::bytes_of(terms)),
        }
    }

    fn from_task(task: &str, arguments: &[u8]) -> Option<Self> {
        match task {
            "fib" => Migrant::from_task(task, arguments).map(Self::Fib),
            _ => Migrant::from_task(task, arguments).map(Self::Add),
        }
    }
}

struct Calls<N>(PhantomData<N>);

impl<N: Number> TaskTree for Calls<N> {
    type Arguments = Call<N>;
    type Value = N;

    #[inline]
    fn task(&self, call: Call<N>, _: u32, spawner: &mut Spawner<Self>) {
        match call {
            Call::Fib(n @ ..2) => spawner.finish(n.into()),
            Call::Fib(n) => spawner.join(Call::Add([N::default(); 2]), &[Call::Fib(n - 1), Call::Fib(n - 2)]),
            Call::Add([a, b]) => spawner.finish(a + b),
        }
    }

    #[inline]
    fn resume(&self, _: Call<N>, values: &[N], spawner: &mut Spawner<Self>) {
        spawner.finish(values[0] + values[1]);
    }
}

pub(super) fn run<N: Number>(fib: Fib, program: &Program, options: &RunOptions) -> Result<Report<u64>> {
    let (task, calls) = (program.task::<u32, N>("fib")?, Calls::<N>(PhantomData));
    Ok(task.run(fib.0).named(fib).cpu_form(&calls).options(options).wait()?.map(N::into))
}

#[cfg(test)]
mod tests {
    use taskfront::gpu::Gpu;

    use super::*;
    use crate::Problem;

    #[test]
    fn the_wide_program_carries() {
        let program = crate::compile_for(&Gpu::new().unwrap(), Fib(48).source(), Default::default()).unwrap();
        assert_eq!(run::<u64>(Fib(12), &program, &RunOptions::default()).unwrap().value, 144);
        let sum = program.task::<[u64; 2], u64>("add").unwrap().run([2_971_215_073, 1_836_311_903]).wait();
        assert_eq!(sum.unwrap().value, 4_807_526_976);
    }
}
