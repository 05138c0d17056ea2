//! What the test bed needs from the machine: programs, processes, ports, folders and keys.

pub(crate) mod background;
pub(crate) mod pki;
pub(crate) mod port;
pub(crate) mod process;
pub(crate) mod program;
pub(crate) mod scratch;
pub(crate) mod wait;
mod watchdog;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks even when a failed test has poisoned the mutex, so that the other tests go on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
