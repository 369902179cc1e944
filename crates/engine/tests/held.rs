//! What the engine tells a caller that holds deferred tasks back.

use std::sync::mpsc;

use ndweave_engine::{Completion, Engine, Peers, Task, Var};

fn task(name: &'static str, reads: &[&Var], writes: &[&Var]) -> Task {
    let mut task = Task::new(name);
    reads.iter().for_each(|var| task.read(var));
    writes.iter().for_each(|var| task.write(var));
    task
}

fn hold(engine: &Engine, task: Task) -> Completion {
    let (sender, receiver) = mpsc::channel();
    engine.push_deferred(task, move |token| drop(sender.send(token)));
    receiver.recv().unwrap()
}

#[test]
fn a_task_is_a_peer_unless_some_chain_makes_it_wait() {
    let (engine, [a, b, c, d]) = (Engine::new(1), [(); 4].map(|()| Var::default()));
    let joins = |peers: &mut Peers, var| engine.join(peers, &task("held", &[], &[var]));
    let mut peers = [(); 3].map(|()| Peers::default());
    assert!(peers.iter_mut().all(|peers| joins(peers, &a)));
    let _held = hold(&engine, task("held", &[], &[&a]));
    engine.push_marker(task("waits", &[&a, &b], &[&c]));
    engine.push_marker(task("goes on", &[&b], &[&d]));
    assert!(!joins(&mut peers[0], &b));
    assert!(!joins(&mut peers[1], &c));
    assert!(joins(&mut peers[2], &d));
    assert!(joins(&mut peers[0], &d));
}

#[test]
fn a_stall_needs_a_caller_that_waits_and_no_other_work() {
    let (engine, var) = (Engine::new(1), Var::default());
    let held = hold(&engine, task("held", &[], &[&var]));
    assert!(!engine.is_stalled_by("held"));
    std::thread::scope(|scope| {
        scope.spawn(|| engine.wait(engine.all_so_far(), None));
        while !engine.is_stalled_by("held") {
            std::thread::yield_now();
        }
        let other = hold(&engine, task("other", &[], &[]));
        assert!(!engine.is_stalled_by("held"));
        other.finish(Ok(()));
        held.finish(Ok(()));
    });
}
