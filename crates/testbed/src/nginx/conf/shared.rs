//! What servers and locations need to have declared outside themselves: maps, zones and files.
//!
//! Each is named after its content. So equal ones are declared once, and a name means the same after a reload.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::syntax::Block;

/// Starts each variable that ingress-nginx does not have.
pub(super) const OURS: &str = "$bed_";

pub(super) struct Shared {
    folder: PathBuf,
    declarations: BTreeMap<String, Block>,
    pub(super) files: BTreeMap<PathBuf, String>,
}

impl Shared {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), declarations: BTreeMap::new(), files: BTreeMap::new() }
    }

    /// A variable that has the value of the entry that `source` matches, worked out at each use.
    ///
    /// A key that starts with `~` is a pattern. One that matches replaces the captures `$1` to `$9`.
    pub(super) fn map<K, V>(&mut self, source: &str, entries: &[(K, V)], default: &str) -> String
    where
        K: AsRef<str>,
        V: AsRef<str>,
    {
        let mut block = Block::of("volatile", &[]);
        block.add("default", &[default]);
        for (key, value) in entries {
            block.add(key.as_ref(), &[value.as_ref()]);
        }
        self.variable("map", source, block)
    }

    /// A variable that is `first`, or `second` where that is empty.
    pub(super) fn either(&mut self, first: &str, second: &str) -> String {
        self.map(first, &[("", second)], first)
    }

    /// Declares a variable by `map`, `geo` or `split_clients`.
    pub(super) fn variable(&mut self, directive: &str, source: &str, block: Block) -> String {
        let name = format!("{OURS}{}", digest((directive, source, &block)));
        let mut declaration = Block::default();
        declaration.nest(directive, &[source, &name], block);
        self.declare(&name, || declaration);
        name
    }

    pub(super) fn declare(&mut self, name: &str, declaration: impl FnOnce() -> Block) {
        self.declarations.entry(name.into()).or_insert_with(declaration);
    }

    /// The path of a file with this content.
    pub(super) fn file(&mut self, content: &str) -> String {
        let path = self.folder.join(digest(content));
        self.files.insert(path.clone(), content.into());
        path.display().to_string()
    }

    pub(super) fn declarations(&self) -> Block {
        Block(self.declarations.values().flat_map(|block| block.0.clone()).collect())
    }
}

/// A key of a map that matches only itself.
pub(super) fn literal(key: &str) -> String {
    format!("\\{key}")
}

pub(super) fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The variable that nginx has for a header, such as `$http_x_user`.
pub(super) fn header_variable(prefix: &str, header: &str) -> String {
    format!("${prefix}_{}", header.to_lowercase().replace('-', "_"))
}

pub(super) fn without_variables(text: &str) -> String {
    text.replace('$', "${literal_dollar}")
}
