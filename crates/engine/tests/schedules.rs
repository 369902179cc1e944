//! The engine under a model checker, which tries thousands of thread schedules for each test.
//! A lost wake-up shows as a deadlock.

use std::sync::Arc;

use ndweave_engine::{Engine, Failure, Goal, Task, Var};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use shuttle::sync::{Mutex, mpsc};
use shuttle::{Config, Runner, thread};

fn check(threads: usize, test: fn(&Engine)) {
    let run = move || {
        let engine = Engine::new(threads);
        test(&engine);
        engine.shut_down();
    };
    Runner::new(RandomScheduler::new_from_seed(1, 1500), Config::new()).run(run);
    Runner::new(PctScheduler::new_from_seed(1, 4, 1500), Config::new()).run(run);
}

fn task(reads: &[&Var], writes: &[&Var]) -> Task {
    let mut task = Task::new("test");
    reads.iter().for_each(|var| task.read(var));
    writes.iter().for_each(|var| task.write(var));
    task
}

fn wait(engine: &Engine, goal: Goal) {
    assert!(engine.wait(goal, None));
}

#[test]
fn reads_see_the_write_before_them_and_not_the_one_after() {
    check(3, |engine| {
        let (var, value) = (Var::default(), Arc::new(AtomicUsize::new(0)));
        for round in 1..=2 {
            let written = value.clone();
            engine.push(task(&[], &[&var]), move |_| {
                written.store(round, SeqCst);
                Ok(())
            });
            for brief in [false, true] {
                let (mut reader, read) = (task(&[&var], &[]), value.clone());
                reader.set_brief(brief);
                engine.push(reader, move |_| {
                    assert_eq!(read.load(SeqCst), round);
                    Ok(())
                });
            }
        }
        wait(engine, engine.all_so_far());
        assert!(var.is_writable() && engine.take_unreported().failures.is_empty());
    });
}

#[test]
fn threads_that_name_variables_in_opposite_orders_agree_on_one_order() {
    check(2, |engine| {
        let (a, b) = (Var::default(), Var::default());
        let total = Arc::new(AtomicUsize::new(0));
        let issuers = [(a.clone(), b.clone()), (b, a)].map(|(first, second)| {
            let (engine, total) = (engine.clone(), total.clone());
            thread::spawn(move || {
                let goal = engine.push(task(&[], &[&first, &second]), move |_| {
                    total.store(total.load(SeqCst) + 1, SeqCst);
                    Ok(())
                });
                wait(&engine, goal);
            })
        });
        issuers
            .into_iter()
            .for_each(|issuer| issuer.join().unwrap());
        assert_eq!(total.load(SeqCst), 2);
    });
}

#[test]
fn independent_tasks_run_side_by_side() {
    check(2, |engine| {
        let (sender, receiver) = mpsc::channel();
        engine.push(task(&[], &[&Var::default()]), move |_| {
            receiver.recv().map_err(Failure::new)
        });
        engine.push(task(&[], &[&Var::default()]), move |_| {
            sender.send(()).map_err(Failure::new)
        });
        wait(engine, engine.all_so_far());
        assert!(engine.take_unreported().failures.is_empty());
    });
}

#[test]
fn a_deferred_task_holds_its_variables_but_no_thread() {
    check(1, |engine| {
        let (var, (sender, receiver)) = (Var::default(), mpsc::channel());
        engine.push_deferred(task(&[], &[&var]), move |token| sender.send(token).unwrap());
        let after = engine.push_marker(task(&[&var], &[]));
        wait(
            engine,
            engine.push(task(&[], &[&Var::default()]), |_| Ok(())),
        );
        assert!(!var.is_readable());
        let finisher = thread::spawn(move || receiver.recv().unwrap().finish(Ok(())));
        wait(engine, after);
        assert!(var.is_readable());
        finisher.join().unwrap();
    });
}

#[test]
fn a_split_runs_each_chunk_once_before_it_returns() {
    fn split_and_count(engine: &Engine) -> Result<(), Failure> {
        let seen = Mutex::new(Vec::new());
        engine.split(4, true, &|chunk| seen.lock().unwrap().push(chunk));
        let mut seen = seen.into_inner().unwrap();
        seen.sort_unstable();
        assert_eq!(seen, [0, 1, 2, 3]);
        Ok(())
    }
    check(3, |engine| {
        engine.push(task(&[], &[]), split_and_count);
        split_and_count(engine).unwrap();
        wait(engine, engine.all_so_far());
        assert!(engine.take_unreported().failures.is_empty());
    });
}

#[test]
fn the_chunks_of_a_split_run_side_by_side() {
    check(2, |engine| {
        for brief in [true, false] {
            let goal = engine.push(task(&[], &[]), move |engine| {
                let both = shuttle::sync::Barrier::new(2);
                engine.split(2, brief, &|_| _ = both.wait());
                Ok(())
            });
            wait(engine, goal);
        }
    });
}

#[test]
fn a_failure_reaches_what_depends_on_it_and_ends_with_an_overwrite() {
    check(2, |engine| {
        let [bad, good, from_bad, from_good] = std::array::from_fn(|_| Var::default());
        engine.push(task(&[], &[&bad]), |_| Err(Failure::new("broken")));
        let mut both = task(&[&bad, &good], &[]);
        both.write_from(&from_bad, Task::source_bit(0));
        both.write_from(&from_good, Task::source_bit(1));
        engine.push(both, |_| Ok(()));
        engine.push(task(&[&from_bad], &[&from_bad]), |_| {
            Err(Failure::new("must not run"))
        });
        engine.push(task(&[], &[&bad]), |_| Ok(()));
        wait(engine, engine.all_so_far());
        assert!(bad.is_readable() && from_good.is_readable());
        assert_eq!(engine.take_unreported().failures.len(), 1);
        assert_eq!(from_bad.failure().unwrap().report().to_string(), "broken");
    });
}
