//! Standard output: colour, tables, and readers that leave early.

use std::io::{self, ErrorKind, Write};

/// Writes to standard output. A reader such as `head` may close it, which is no error.
pub(super) fn print(text: &str) -> io::Result<()> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
