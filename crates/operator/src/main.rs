//! The `portico` command.

#[allow(dead_code, unused_imports)]
mod manifest;

fn main() {}
