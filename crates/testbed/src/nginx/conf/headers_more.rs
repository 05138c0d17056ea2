//! Says the directives of the headers-more module, which this nginx lacks, in plain ones.
//!
//! They differ from `add_header` in three ways. They replace a backend's header, they apply to every status, and a
//! block adds to those of its parent instead of dropping them. So each block gets its whole list written out.

use std::collections::BTreeMap;

use super::shared::{OURS, Shared, header_variable};
use super::syntax::{Block, Directive};

/// Not nginx's: a header that Lua sets, so that any `more_set_headers` replaces it. It takes a name and a value.
pub(super) const LUA_SET: &str = "lua_set_header";
/// Not nginx's: a header that Lua adds to those of the same name.
pub(super) const LUA_ADD: &str = "lua_add_header";

/// The number of the last `if` that a request has entered. Of all the `if`s in a location, only that one's headers count.
const BRANCH: &str = "$bed_branch";

/// By lower-case name. An empty value removes the header.
type Headers = BTreeMap<String, String>;

/// What a block passes on to those inside it.
#[derive(Clone, Default)]
struct Inherited {
    response: Headers,
    request: Headers,
    lua_added: Vec<Directive>,
    /// These three are nginx's, and a block that has any of a kind inherits none of it.
    added: Vec<Directive>,
    hidden: Vec<Directive>,
    passed: Vec<Directive>,
}

pub(super) fn lower(http: &mut Block, shared: &mut Shared) {
    lower_block(http, Inherited::default(), shared);
}

fn lower_block(block: &mut Block, mut state: Inherited, shared: &mut Shared) {
    for directive in block.take(LUA_SET) {
        state
            .response
            .entry(directive.argument(0).to_lowercase())
            .or_insert_with(|| directive.argument(1).into());
    }
    state.response.extend(take_headers(block, "more_set_headers", "more_clear_headers"));
    state.request.extend(take_headers(block, "more_set_input_headers", "more_clear_input_headers"));
    state.lua_added.extend(block.take(LUA_ADD));
    for (list, name) in [
        (&mut state.added, "add_header"),
        (&mut state.hidden, "proxy_hide_header"),
        (&mut state.passed, "proxy_set_header"),
    ] {
        let taken = block.take(name);
        if !taken.is_empty() {
            *list = taken;
        }
    }
    for directive in &mut block.0 {
        if let ("server" | "location", Some(inner)) = (directive.name.as_str(), &mut directive.block) {
            lower_block(inner, state.clone(), shared);
        }
    }
    merge_branches(block, &mut state.response, shared);
    write(block, &state);
}

fn take_headers(block: &mut Block, set: &str, clear: &str) -> Headers {
    let mut headers = Headers::new();
    for directive in block.0.extract_if(.., |directive| directive.name == set || directive.name == clear) {
        for argument in &directive.arguments {
            let (name, value) = argument.split_once(':').unwrap_or((argument, ""));
            let value = if directive.name == set { value.trim_start() } else { "" };
            headers.insert(name.trim().to_lowercase(), value.into());
        }
    }
    headers
}

/// Moves the headers of `if`s into variables. That keeps them on an answer that comes from one of our own `if`s, which
/// stand for Lua and so must not count as the last.
fn merge_branches(block: &mut Block, headers: &mut Headers, shared: &mut Shared) {
    let is_ours = |directive: &Directive| directive.argument(1).starts_with(OURS);
    let branches = block.0.iter_mut().filter(|directive| directive.name == "if" && !is_ours(directive));
    let mut branches: Vec<_> = branches.filter_map(|directive| directive.block.as_mut()).collect();
    let mut values = BTreeMap::<String, Vec<(String, String)>>::new();
    for (number, branch) in branches.iter_mut().enumerate() {
        for (name, value) in take_headers(branch, "more_set_headers", "more_clear_headers") {
            values.entry(name).or_default().push((number.to_string(), value));
        }
    }
    if values.is_empty() {
        return;
    }
    for (number, branch) in branches.iter_mut().enumerate() {
        branch.0.splice(..0, Block::of("set", &[BRANCH, &number.to_string()]).0);
    }
    block.0.splice(..0, Block::of("set", &[BRANCH, ""]).0);
    for (name, entries) in values {
        let otherwise = headers.remove(&name).unwrap_or_else(|| header_variable("upstream_http", &name));
        headers.insert(name, shared.map(BRANCH, &entries, &otherwise));
    }
}

fn write(block: &mut Block, state: &Inherited) {
    let mut always = Block::default();
    for (name, value) in &state.response {
        block.add("proxy_hide_header", &[name]);
        block.add("grpc_hide_header", &[name]);
        if !value.is_empty() {
            always.add("add_header", &[name, value, "always"]);
        }
    }
    for directive in &state.lua_added {
        always.add("add_header", &[directive.argument(0), directive.argument(1), "always"]);
    }
    for directive in &mut block.0 {
        if let ("if", Some(branch)) = (directive.name.as_str(), &mut directive.block)
            && branch.contains("add_header")
        {
            branch.append(always.clone());
        }
    }
    block.append(always);
    // Or a block that is left with none would get back what it has cleared.
    block.add("add_header", &["none", ""]);
    block.0.extend([&state.added, &state.hidden, &state.passed].into_iter().flatten().cloned());
    for (name, value) in &state.request {
        // What a location sets for its backend wins over a change to the request.
        if !state.passed.iter().any(|directive| directive.argument(0).eq_ignore_ascii_case(name)) {
            block.add("proxy_set_header", &[name, value]);
        }
    }
}
