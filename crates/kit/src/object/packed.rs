//! Lists of short strings in one allocation, which is what keeps a cached object small.

use std::fmt;

/// Never occurs in UTF-8, so no string needs escaping.
const END: u8 = 0xFF;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Packed(Box<[u8]>);

impl Packed {
    pub(super) fn new<'a>(strings: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut bytes = Vec::with_capacity(strings.clone().map(|string| string.len() + 1).sum());
        for string in strings {
            bytes.extend_from_slice(string.as_bytes());
            bytes.push(END);
        }
        Self(bytes.into())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.bytes().map(text)
    }

    fn bytes(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let mut start = 0;
        memchr::memchr_iter(END, &self.0).map(move |end| &self.0[std::mem::replace(&mut start, end + 1)..end])
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

impl fmt::Debug for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// An object's labels or annotations, in the order of their keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairs(Packed);

impl Pairs {
    pub(super) fn new<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Self {
        Self(Packed::new(pairs.flat_map(|(key, value)| [key, value])))
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        let mut strings = self.0.bytes();
        let mut pairs = std::iter::from_fn(|| strings.next().zip(strings.next()));
        pairs.find(|(candidate, _)| *candidate == key.as_bytes()).map(|(_, value)| text(value))
    }

    /// Each key and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let mut strings = self.0.iter();
        std::iter::from_fn(move || Some((strings.next()?, strings.next()?)))
    }

    pub(super) fn blank(&mut self, keep_value: impl Fn(&str) -> bool) {
        *self = Self::new(self.iter().map(|(key, value)| (key, if keep_value(key) { value } else { "" })));
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if !self.iter().all(|(key, _)| keep(key)) {
            *self = Self::new(self.iter().filter(|(key, _)| keep(key)));
        }
    }
}
