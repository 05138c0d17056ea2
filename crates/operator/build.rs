//! Has the linker set cold code apart in release builds; `cold.ld` says why.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=cold.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    // Not every linker reads such a script, so it is left out wherever someone may have chosen their own.
    let default_linker = setting("RUSTC_LINKER").is_empty() && setting("CARGO_ENCODED_RUSTFLAGS").is_empty();
    if setting("PROFILE") == "release" && setting("TARGET") == "x86_64-unknown-linux-gnu" && default_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/cold.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
