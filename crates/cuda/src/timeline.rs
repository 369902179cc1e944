//! Tracks how far a device has got with the work on its compute stream.
//!
//! Each piece of work takes the next number once it is queued. An event that is recorded after a
//! number was taken stands for that number and all lower ones, so most work needs none of its own.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ndweave_kernel::Mark;
use ndweave_layout::Result;

use crate::driver::{Context, CudaStream, Event};
use crate::lock;

/// The most pieces of work between two events.
const SIGNAL_EVERY: u64 = 32;
/// The driver blocks a launch at about a thousand, and a piece of work may make several.
const MOST_IN_FLIGHT: u64 = 256;
/// A wait polls without a pause for this long, after which a nap adds only a few per cent.
const EAGER_FOR: Duration = Duration::from_millis(5);
const NAP: Duration = Duration::from_micros(50);

pub struct Timeline {
    pub stream: CudaStream,
    context: Context,
    issued: AtomicU64,
    signalled: AtomicU64,
    reached: AtomicU64,
    events: Mutex<Events>,
}

#[derive(Default)]
struct Events {
    /// In the stream's order, each with the number that it stands for.
    recorded: VecDeque<(u64, Event)>,
    spare: Vec<Event>,
}

impl Timeline {
    pub fn new(context: Context, stream: CudaStream) -> Self {
        Self {
            stream,
            context,
            issued: 0.into(),
            signalled: 0.into(),
            reached: 0.into(),
            events: Mutex::default(),
        }
    }

    /// The mark of the work that the caller has just queued.
    pub fn advance(&self) -> Mark {
        Mark(self.issued.fetch_add(1, SeqCst) + 1)
    }

    pub fn end(&self) -> Mark {
        Mark(self.issued.load(SeqCst))
    }

    pub fn signal_if_due(&self, is_wanted: bool) {
        let is_due = is_wanted || self.end().0 >= self.signalled.load(SeqCst) + SIGNAL_EVERY;
        // If this fails, so will the first wait, which has someone to tell.
        if is_due && let Ok(_current) = self.context.enter() {
            let _ = self.signal(&mut lock(&self.events));
        }
    }

    fn signal(&self, events: &mut Events) -> Result<()> {
        let (Mark(number), event) = (self.end(), events.spare.pop().map_or_else(Event::new, Ok)?);
        event.record(self.stream)?;
        events.recorded.push_back((number, event));
        self.signalled.store(number, SeqCst);
        Ok(())
    }

    pub fn has_reached(&self, Mark(number): Mark) -> Result<bool> {
        let is_known = || self.reached.load(SeqCst) >= number;
        if is_known() {
            return Ok(true);
        }
        let (_current, mut events) = (self.context.enter()?, lock(&self.events));
        if is_known() {
            return Ok(true);
        }
        let at = events.recorded.partition_point(|&(it, _)| it < number);
        if at == events.recorded.len() {
            self.signal(&mut events)?;
        }
        let (reached, event) = events.recorded[at];
        if !event.has_happened()? {
            return Ok(false);
        }
        let Events { recorded, spare } = &mut *events;
        spare.extend(recorded.drain(..=at).map(|(_, event)| event));
        self.reached.store(reached, SeqCst);
        Ok(true)
    }

    pub fn is_full(&self) -> bool {
        let oldest = Mark(self.end().0.saturating_sub(MOST_IN_FLIGHT));
        self.has_reached(oldest) == Ok(false)
    }

    /// Polls, since the driver has no wait with a timeout. Returns false on one.
    pub fn wait(&self, mark: Mark, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        while !self.has_reached(mark)? {
            match start.elapsed() {
                waited if waited >= timeout => return Ok(false),
                waited if waited < EAGER_FOR => std::thread::yield_now(),
                _ => std::thread::sleep(NAP),
            }
        }
        Ok(true)
    }

    pub fn finish(&self, mark: Mark) -> Result<()> {
        self.wait(mark, Duration::MAX).map(drop)
    }
}
