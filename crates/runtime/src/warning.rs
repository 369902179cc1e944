//! Warnings about work that is correct but much slower or larger than the program may expect.

use std::sync::{Mutex, OnceLock, PoisonError};

use ndweave_layout::Result;

/// Shows a warning. An error makes the call that caused it fail.
pub type Hook = fn(&str) -> Result<()>;

static HOOK: OnceLock<Hook> = OnceLock::new();
static FILTER: OnceLock<fn(&str) -> bool> = OnceLock::new();
static GIVEN: Mutex<Vec<(&str, &str)>> = Mutex::new(Vec::new());

/// Sends warnings to a front end instead of the standard error.
pub fn set_hook(hook: Hook) {
    HOOK.get_or_init(|| hook);
}

/// Drops the warnings whose topic `is_wanted` refuses. The first call counts.
pub fn set_filter(is_wanted: fn(&str) -> bool) {
    FILTER.get_or_init(|| is_wanted);
}

/// Warns, unless this process has warned of this topic for this operator. No lock may be held.
pub fn once(
    topic: &'static str,
    operator: &'static str,
    message: impl FnOnce() -> String,
) -> Result<()> {
    let given = || GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    let is_wanted = || FILTER.get().is_none_or(|is_wanted| is_wanted(topic));
    if given().contains(&(topic, operator)) || !is_wanted() {
        return Ok(());
    }
    given().push((topic, operator));
    let message = format!("{operator}: {}", message());
    let Some(hook) = HOOK.get() else {
        use std::io::Write;
        // A closed standard error is no reason to stop.
        let _ = writeln!(std::io::stderr(), "ndweave: warning: {message}");
        return Ok(());
    };
    // A warning that the program has made an error must stay one.
    hook(&message).inspect_err(|_| given().retain(|&it| it != (topic, operator)))
}
