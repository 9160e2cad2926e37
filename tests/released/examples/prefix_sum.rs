//! Prefix sums by cyclic reduction. Each element is a procedure, and no barrier parts the rounds: in each, an
//! element offers its sum to the one a stride ahead, through a producer-consumer variable.

use taskfront::cpu::{End, Executor, Frame, ProducerConsumer};

const LENGTH: usize = 10_000;

/// By round and then by element: where it receives. The first `stride` elements receive nothing.
type Inboxes = [Vec<ProducerConsumer<u64>>];

fn reduce<'env>(mut frame: Frame<'_, 'env, u64>, rounds: &'env Inboxes, element: usize, sum: u64) -> End {
    let Some((inboxes, later)) = rounds.split_last() else { return frame.finish(sum) };
    let stride = LENGTH.next_power_of_two() >> rounds.len();
    if let Some(ahead) = inboxes.get(element + stride) {
        frame.spawn(move |frame| frame.put(ahead, sum, |frame| frame.finish(())));
    }
    if element < stride {
        return reduce(frame, later, element, sum);
    }
    frame.take(&inboxes[element], move |frame, behind| reduce(frame, later, element, sum + behind))
}

fn main() -> taskfront::Result<()> {
    let numbers: Vec<u64> = (0..LENGTH as u64).map(|i| i * i % 1009).collect();
    let round = |_| (0..LENGTH).map(|_| ProducerConsumer::new(None)).collect();
    let rounds: Vec<_> = (0..LENGTH.next_power_of_two().ilog2()).map(round).collect();

    let executor = Executor::new()?;
    let run = executor.invoke(|frame| {
        frame.join_all(
            0..LENGTH,
            |frame, i| reduce(frame, &rounds, i, numbers[i]),
            |frame, sums| frame.finish(sums),
        )
    });
    let report = run.wait()?;

    let mut serial = numbers.clone();
    (1..LENGTH).for_each(|i| serial[i] += serial[i - 1]);
    assert_eq!(report.value, serial);
    println!(
        "{LENGTH} prefix sums in {} rounds and {} codelets equal the serial ones",
        rounds.len(),
        report.tasks
    );
    Ok(())
}

#[test]
fn it_agrees_with_its_serial_form() {
    main().unwrap();
}
