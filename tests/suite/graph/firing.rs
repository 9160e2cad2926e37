//! When codelets fire, and what becomes of a run that cannot finish.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, Mutex};

use taskfront::Error;
use taskfront::cpu::SingleAssignment;
use taskfront::graph::Builder;

use crate::support::{Ledger, executor, on_small_stacks};

#[test]
fn a_stream_draws_no_further_ahead_than_its_arcs_hold() {
    let (mut graph, input) = Builder::<u32>::new();
    let doubled = graph.codelet("double", input.buffered(8), |n| 2 * n);
    let (mut graph, drawn) = (graph.build(doubled.buffered(4)).unwrap(), AtomicU32::new(0));
    let inputs = (0..100_000).inspect(|&n| drawn.store(n, SeqCst));
    let mut next = 0;
    let receive = |doubled| {
        // One more is in the hands of each of the two that follow an arc.
        assert!(doubled == 2 * next && drawn.load(SeqCst) <= next + 8 + 4 + 2);
        next += 1;
    };
    graph.stream(&executor(4), inputs, receive).wait().unwrap();
    assert_eq!(next, 100_000);
}

#[test]
fn the_stages_of_a_pipeline_work_at_once() {
    let both_active = Barrier::new(2);
    let meet_at = |meeting: u32| {
        let both_active = &both_active;
        move |n: u32| {
            if n == meeting {
                both_active.wait();
            }
            n
        }
    };
    let (mut graph, input) = Builder::new();
    let first = graph.codelet("first", input, meet_at(1));
    let second = graph.codelet("second", first, meet_at(0));
    assert_eq!(graph.build(second).unwrap().stream(&executor(2), 0..2, drop).wait().unwrap().tasks, 4);
}

#[test]
fn a_resource_admits_as_many_codelets_as_it_has_units() {
    let (active, most, three) = (&AtomicU32::new(0), &AtomicU32::new(0), &Barrier::new(3));
    let (mut graph, input) = Builder::<()>::new();
    let resource = graph.resource("licence", 6);
    let user = |_| {
        let wire = graph.codelet("user", &input, move |()| {
            most.fetch_max(active.fetch_add(1, SeqCst) + 1, SeqCst);
            three.wait();
            active.fetch_sub(1, SeqCst);
        });
        graph.require(&wire, resource, 2);
        wire
    };
    let users: Vec<_> = (0..300).map(user).collect();
    let all = graph.codelet("all", users, |all| all.len());
    assert_eq!(graph.build(all).unwrap().run(&executor(8), ()).wait().unwrap().value, 300);
    assert_eq!(most.load(SeqCst), 3);
}

#[test]
fn ready_codelets_run_in_order_of_priority() {
    let order = &Mutex::new(Vec::new());
    let (mut graph, input) = Builder::<()>::new();
    let ranked = [2, -7, 9, 0, 4].map(|priority| {
        let wire = graph.codelet("ranked", &input, move |()| order.lock().unwrap().push(priority));
        graph.set_priority(&wire, priority);
        wire
    });
    let all = graph.codelet("all", ranked, drop);
    graph.build(all).unwrap().run(&executor(1), ()).wait().unwrap();
    assert_eq!(*order.lock().unwrap(), [9, 4, 2, 0, -7]);
}

#[test]
fn a_chain_a_million_long_runs_and_is_dropped_on_small_stacks() {
    on_small_stacks(|executor| {
        let (mut graph, input) = Builder::<u32>::new();
        let end = (0..1_000_000).fold(input, |wire, _| graph.codelet("next", wire, |n| n + 1));
        // A loop makes building check the whole graph.
        let end =
            graph.repeat_while("odd", end, |n| n % 2 == 1, |graph, n| graph.codelet("next", n, |n| n + 1));
        assert_eq!(graph.build(end).unwrap().run(executor, 5).wait().unwrap().value, 1_000_006);
    });
}

#[test]
fn a_panic_in_one_of_a_million_codelets_drops_each_token_once() {
    let (ledger, executor, doomed) = (Ledger::new(2_000_002), executor(4), &AtomicU32::new(1500));
    let (mut graph, input) = Builder::new();
    let mut row = Vec::new();
    for cell in 0..1_000_000_usize {
        let (above, left) = (row.get(cell % 1000).unwrap_or(&input), row.get((cell % 1000).wrapping_sub(1)));
        let wire = graph.codelet("cell", (above, left.unwrap_or(&input)), move |(token, _)| {
            assert!(cell as u32 != doomed.load(SeqCst), "cell {cell}");
            token
        });
        if cell < 1000 { row.push(wire) } else { row[cell % 1000] = wire }
    }
    let mut graph = graph.build(&row[999]).unwrap();

    let error = graph.run(&executor, ledger.token()).wait().map(drop).unwrap_err();
    assert_eq!(error.to_string(), "codelet \"cell\" (#1501) panicked: cell 1500");
    let made = ledger.audit();
    doomed.store(u32::MAX, SeqCst);
    assert_eq!(graph.run(&executor, ledger.token()).wait().unwrap().tasks, 1_000_000);
    assert_eq!(ledger.audit(), made + 1_000_001);
}

#[test]
fn a_codelets_own_error_ends_the_stream_and_the_graph_runs_again() {
    let (mut graph, text) = Builder::<&str>::new();
    let number = graph.try_codelet("parse", text.buffered(3), str::parse::<u32>);
    let (mut graph, executor) = (graph.build(number).unwrap(), executor(2));
    let error = graph.stream(&executor, ["1", "x", "3", "4"], drop).wait().unwrap_err();
    assert_eq!(error.to_string(), "codelet \"parse\" (#1) failed: invalid digit found in string");
    assert_eq!(graph.run(&executor, "5").wait().unwrap().value, 5);
}

#[test]
fn a_stalled_graph_lists_who_waits_for_what() {
    let never = SingleAssignment::<u32>::named("never");
    let (mut graph, input) = Builder::<u32>::new();
    let stuck = graph.procedure("stuck", &input, |frame, _| frame.read(&never, |frame, n| frame.finish(n)));
    let sum = graph.codelet("add", (input, stuck), |(a, b)| a + b);
    let result = graph.build(sum).unwrap().stream(&executor(2), 0..5, drop).wait();
    let Err(Error::Stalled(stall)) = result else { panic!("it did not stall") };
    assert!(stall.waits[0].ends_with("waits to read variable \"never\""), "{stall}");
    assert_eq!(
        stall.waits[1..],
        [
            "the graph's input waits for room on its arc to codelet \"add\" (#2)",
            "codelet \"stuck\" (#1) waits for its procedure to finish",
            "codelet \"add\" (#2) waits for a token from codelet \"stuck\" (#1)",
        ]
    );
}

#[test]
fn an_input_that_panics_as_it_is_dropped_leaves_the_graph_clean() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("bomb");
        }
    }
    let (mut graph, text) = Builder::<&str>::new();
    let number = graph.try_codelet("parse", &text, str::parse::<u32>);
    let both = graph.codelet("both", (text, number), |both| both);
    let (mut graph, executor) = (graph.build(both).unwrap(), executor(1));
    for (text, cause) in [("x", "invalid digit"), ("1", "panicked: bomb")] {
        let bomb = Bomb;
        let inputs = [text].into_iter().inspect(move |_| _ = std::hint::black_box(&bomb));
        assert!(graph.stream(&executor, inputs, drop).wait().unwrap_err().to_string().contains(cause));
        assert_eq!(graph.run(&executor, "5").wait().unwrap().value, ("5", 5));
    }
}

#[test]
fn a_procedure_that_loses_its_frame_stalls_the_run_even_off_the_outputs_path() {
    let (executor, spare_end) = (executor(1), Mutex::new(None));
    let keep_the_end = executor.invoke(|frame| {
        *spare_end.lock().unwrap() = Some(frame.finish(()));
        panic!("there is none left to return")
    });
    keep_the_end.wait().unwrap_err();

    let (mut graph, input) = Builder::<u32>::new();
    graph.procedure::<_, ()>("careless", &input, |_, _| spare_end.lock().unwrap().take().unwrap());
    let error = graph.build(input).unwrap().run(&executor, 1).wait().unwrap_err().to_string();
    assert!(error.ends_with("codelet \"careless\" (#1) waits for its procedure to finish"), "{error}");
}

/// Each input is sent only once the last one's output has arrived, so a stream that held outputs back would never end.
#[test]
fn a_stream_from_a_live_channel_gives_each_output_before_it_waits_for_an_input() {
    for threads in [1, 2] {
        let (mut graph, number) = Builder::<u32>::new();
        let double = graph.codelet("double", number.buffered(16), |n| 2 * n);
        let next = graph.codelet("next", double.buffered(16), |n| n / 2 + 1);
        let (mut graph, (sender, inputs)) = (graph.build(next).unwrap(), std::sync::mpsc::channel());
        let (executor, mut last) = (executor(threads), 0);
        sender.send(0).unwrap();
        let inputs = std::iter::from_fn(move || inputs.recv_timeout(std::time::Duration::from_secs(20)).ok());
        let receive = |n| {
            last = n;
            _ = sender.send(n);
        };
        graph.stream(&executor, inputs.take(50), receive).wait().unwrap();
        assert_eq!(last, 50);
    }
}
