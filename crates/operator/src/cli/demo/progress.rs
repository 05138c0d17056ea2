//! Progress, on standard error.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result};

/// Says what is about to happen, does it, and says how long it took.
pub(super) async fn step<T>(title: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let start = Instant::now();
    let _ = write!(io::stderr(), "{title} ... ");
    let result = work.await;
    match result {
        Ok(_) => note(&format!("{:.1} s", start.elapsed().as_secs_f32())),
        Err(_) => note("failed"),
    }
    result.with_context(|| format!("the demo failed at \"{title}\""))
}

pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
