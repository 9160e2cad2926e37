//! Both kinds of variable, between outside threads and codelets. A parked codelet is its number here.

use std::time::Duration;

use loom::thread;

use crate::cpu::variable::wait_queue::{Mailbox, Once, WaitQueue, Waiter};
use crate::mutants::check;
use crate::sync::{Arc, lock};

const FOREVER: Duration = Duration::MAX;

#[test]
fn a_single_assignment_has_one_winner_and_wakes_every_reader() {
    check(&[], &[two_writers_and_a_thread, a_writer_and_a_codelet]);
}

#[test]
fn a_producer_consumer_variable_hands_over_each_value_once_and_in_order() {
    check(&[], &[threads_in_turn, a_take_that_gives_up, a_put_that_gives_up, a_put_and_a_codelet]);
}

fn beside<V: 'static, T: 'static>(variable: &Arc<V>, work: fn(&V) -> T) -> thread::JoinHandle<T> {
    let variable = variable.clone();
    thread::spawn(move || work(&variable))
}

fn two_writers_and_a_thread() {
    let once = Arc::new(Once::<u32, u32>::new());
    let writers = [beside(&once, |once| once.write(1, drop)), beside(&once, |once| once.write(2, drop))];
    let read = *once.read_within(FOREVER).unwrap();
    let expected = if read == 1 { [Ok(()), Err(2)] } else { [Err(1), Ok(())] };
    assert_eq!(writers.map(|writer| writer.join().unwrap()), expected);
}

fn a_writer_and_a_codelet() {
    let once = Arc::new(Once::<u32, u32>::new());
    let writer = beside(&once, |once| {
        let mut woken = Vec::new();
        once.write(1, |codelet| woken.push(codelet)).map(|()| woken)
    });
    let read = once
        .read()
        .map_err(|mut wait_queue| wait_queue.waiting.push_back((Waiter::Codelet(7), Mailbox::default())));
    assert_eq!(writer.join().unwrap(), Ok(if read.is_ok() { vec![] } else { vec![7] }));
}

fn threads_in_turn() {
    let wait_queue = Arc::new(WaitQueue::<u32, u32>::new(None));
    beside(&wait_queue, |wait_queue| {
        (1..=3).for_each(|value| wait_queue.put_within(value, FOREVER, drop).unwrap())
    });
    assert_eq!([(); 3].map(|()| wait_queue.take_within(FOREVER, drop)), [Some(1), Some(2), Some(3)]);
}

fn a_take_that_gives_up() {
    let wait_queue = Arc::new(WaitQueue::<u32, u32>::new(None));
    let producer = beside(&wait_queue, |wait_queue| wait_queue.put_within(1, FOREVER, drop).unwrap());
    let taken = wait_queue.take_within(Duration::ZERO, drop);
    producer.join().unwrap();
    assert_eq!(taken.xor(wait_queue.lock().slot), Some(1));
}

fn a_put_that_gives_up() {
    let wait_queue = Arc::new(WaitQueue::<u32, u32>::new(Some(1)));
    let consumer = beside(&wait_queue, |wait_queue| wait_queue.take_within(FOREVER, drop));
    let refused = wait_queue.put_within(2, Duration::ZERO, drop).err();
    assert_eq!(consumer.join().unwrap(), Some(1));
    assert_eq!(refused.xor(wait_queue.lock().slot), Some(2));
}

fn a_put_and_a_codelet() {
    let wait_queue = Arc::new(WaitQueue::<u32, u32>::new(None));
    let producer = beside(&wait_queue, |wait_queue| {
        let mut woken = None;
        wait_queue.put_within(1, FOREVER, |codelet| woken = Some(codelet)).map(|()| woken)
    });
    let (mut state, mailbox) = (wait_queue.lock(), Mailbox::default());
    let taken = state.take(drop);
    if taken.is_none() {
        state.waiting.push_back((Waiter::Codelet(7), mailbox.clone()));
    }
    drop(state);
    assert_eq!(producer.join().unwrap(), Ok(taken.is_none().then_some(7)));
    assert_eq!(taken.xor(*lock(&mailbox)), Some(1));
}
