//! Solves R x = b for an upper triangular R. Every row starts at once, and each unknown is a single-assignment
//! variable, so a row goes as far as the rows below it allow.

use taskfront::cpu::{End, Executor, Frame, SingleAssignment};

const N: usize = 2000;

fn r(row: usize, column: usize) -> f64 {
    if row == column { 2.0 } else { 1.0 / (column - row + 1).pow(2) as f64 }
}

fn b(row: usize) -> f64 {
    (row as f64).sin()
}

/// `rest` is what is left of the row's b once the columns from `done` on are taken off.
fn solve<'env>(
    mut frame: Frame<'_, 'env, ()>,
    x: &'env [SingleAssignment<f64>],
    row: usize,
    (done, mut rest): (usize, f64),
) -> End {
    for column in (row + 1..done).rev() {
        let Some(known) = x[column].get() else {
            return frame.read(&x[column], move |frame, _| solve(frame, x, row, (column + 1, rest)));
        };
        rest -= r(row, column) * known;
    }
    frame.write(&x[row], rest / r(row, row));
    frame.finish(())
}

fn main() -> taskfront::Result<()> {
    let x: Vec<_> = (0..N).map(|_| SingleAssignment::new()).collect();
    let executor = Executor::new()?;
    let run = executor.invoke(|frame| {
        frame.join_all(
            (0..N).rev(),
            |frame, row| solve(frame, &x, row, (N, b(row))),
            |frame, _| frame.finish(()),
        )
    });
    let report = run.wait()?;

    let mut serial = vec![0.0; N];
    for row in (0..N).rev() {
        let rest = (row + 1..N).rev().fold(b(row), |rest, column| rest - r(row, column) * serial[column]);
        serial[row] = rest / r(row, row);
    }
    assert!(x.iter().map(SingleAssignment::get).eq(serial.iter().map(Some)));
    println!("{N} unknowns in {} codelets equal the serial ones, bit for bit", report.tasks);
    Ok(())
}

#[test]
fn it_agrees_with_its_serial_form() {
    main().unwrap();
}
