//! Standard output: colour, tables, and readers that leave early.

use std::{
    env, fmt,
    io::{self, ErrorKind, IsTerminal, Write},
};

use comfy_table::{Table, presets};

/// Writes to standard output. A reader such as `head` may close it, which is no error.
pub(super) fn print(text: &str) -> io::Result<()> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes lines to standard error at once. Nobody is left to tell if that fails.
pub(super) fn inform(text: &str) {
    let lines: String = text.lines().map(|line| printable(line) + "\n").collect();
    let _ = io::stderr().write_all(lines.as_bytes());
}

/// Columns as kubectl prints them.
pub(super) fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    let cell = |text: String| if text.is_empty() { "-".to_owned() } else { printable(&text) };
    table
        .load_preset(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.map(|row| row.into_iter().map(cell)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.trim_fmt() + "\n"
}

/// One line that cannot steer a terminal. Messages in status come from other people's controllers.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[derive(Clone, Copy)]
pub(super) enum Colour {
    Bold = 1,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy)]
pub(super) struct Palette {
    pub(super) enabled: bool,
}

impl Palette {
    /// Colour on a terminal or with `CLICOLOR_FORCE`, and never with `NO_COLOR`.
    pub(super) fn for_stdout() -> Self {
        let set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let terminal = io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { enabled: !set("NO_COLOR") && (terminal || set("CLICOLOR_FORCE")) }
    }

    pub(super) fn paint(self, colour: Colour, text: impl fmt::Display) -> String {
        if self.enabled { format!("\x1b[{}m{text}\x1b[0m", colour as u8) } else { text.to_string() }
    }
}
