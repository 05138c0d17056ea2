//! The many ways to spell one path, and how each kind of proxy reads them.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

/// What a URL's path cannot have as it is.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// What Go's `net/url` escapes when it spells a path anew.
const UNSAFE_TO_GO: &AsciiSet =
    &UNSAFE.add(b'!').add(b'\'').add(b'(').add(b')').add(b'*').add(b'[').add(b']');
/// RFC 3986's reserved characters, and the one that starts an escape.
const RESERVED: &[u8] = b":/?#[]@!$&'()*+,;=%";

/// How a proxy reads a path before it picks a rule. Each merges slashes and resolves dots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Every escape is decoded first, so `%2F` is a slash. The backend gets the path as it was sent.
    Decoded,
    /// Escapes of reserved characters stay, so `%2F` is part of a segment. The backend gets the cleaned path.
    KeepsReserved,
    /// Only escapes of letters, digits and `-._~` are decoded. The backend gets the cleaned path.
    KeepsEscapes,
}

/// A path that a proxy has read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Read {
    /// What rules are matched against.
    pub(super) matched: Vec<u8>,
    /// What the backend gets, unless it is rewritten.
    pub(super) passed_on: String,
}

impl Reading {
    /// Whether rules see the escape of this byte, and not the byte.
    pub fn keeps(self, byte: u8) -> bool {
        match self {
            Self::Decoded => false,
            Self::KeepsReserved => RESERVED.contains(&byte),
            Self::KeepsEscapes => !is_unreserved(byte),
        }
    }

    /// What rules are matched against.
    pub fn matched(self, path: &str) -> Option<Vec<u8>> {
        self.read(path).map(|read| read.matched)
    }

    /// Nothing if the proxy answers 400.
    pub(super) fn read(self, path: &str) -> Option<Read> {
        let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !path.starts_with('/') || !path.split('%').skip(1).all(is_escape) {
            return None;
        }
        match self {
            Self::Decoded => {
                let decoded = decode(path);
                let cleaned = clean(&decoded, true);
                let is_valid = !cleaned.left_the_root && !decoded.contains(&0);
                is_valid.then(|| Read { matched: cleaned.path, passed_on: path.to_owned() })
            }
            Self::KeepsReserved => {
                // One character that needs an escape has Go spell the whole path anew, from its decoded form.
                let is_well_spelt = path.bytes().all(|byte| byte == b'%' || may_stand_plain(byte));
                let spelt = if is_well_spelt { path.to_owned() } else { escape_as_go(&decode(path)) };
                let cleaned = text(&clean(&decode_some(&spelt, is_unreserved), false).path);
                Some(Read { matched: decode_some(&cleaned, |byte| !self.keeps(byte)), passed_on: cleaned })
            }
            Self::KeepsEscapes => {
                let matched = clean(&decode_some(path, is_unreserved), true).path;
                Some(Read { passed_on: text(&matched), matched })
            }
        }
    }
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// Whether a client may send the byte in a path with no escape.
pub(super) fn may_stand_plain(byte: u8) -> bool {
    is_unreserved(byte) || (RESERVED.contains(&byte) && !b"?#%".contains(&byte))
}

pub(super) fn decode(path: &str) -> Vec<u8> {
    percent_decode_str(path).collect()
}

pub fn escape(path: &[u8]) -> String {
    percent_encode(path, UNSAFE).to_string()
}

pub(super) fn escape_as_go(path: &[u8]) -> String {
    percent_encode(path, UNSAFE_TO_GO).to_string()
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Decodes the escapes of the bytes that are `chosen`, and spells the others in upper case.
fn decode_some(path: &str, chosen: impl Fn(u8) -> bool) -> Vec<u8> {
    let mut parts = path.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).unwrap_or((part, ""));
        match u8::from_str_radix(digits, 16) {
            Ok(byte) if chosen(byte) => bytes.push(byte),
            _ => bytes.extend(format!("%{}", digits.to_ascii_uppercase()).bytes()),
        }
        bytes.extend(rest.bytes());
    }
    bytes
}

pub(super) struct Cleaned {
    pub(super) path: Vec<u8>,
    left_the_root: bool,
}

/// Merges slashes and resolves dots. RFC 3986 has `/a/.` end in a slash, and Go does not.
pub(super) fn clean(path: &[u8], dots_leave_a_slash: bool) -> Cleaned {
    let (mut segments, mut left_the_root, mut ends_in_slash) = (Vec::new(), false, false);
    for segment in path.split(|byte| *byte == b'/') {
        match segment {
            b"" | b"." => {}
            b".." => left_the_root |= segments.pop().is_none(),
            name => segments.push(name),
        }
        ends_in_slash = segment.is_empty() || (dots_leave_a_slash && matches!(segment, b"." | b".."));
    }
    let mut path = Vec::with_capacity(path.len());
    for segment in segments {
        path.push(b'/');
        path.extend(segment);
    }
    if ends_in_slash || path.is_empty() {
        path.push(b'/');
    }
    Cleaned { path, left_the_root }
}

/// The path that a backend which decodes and cleans would serve.
pub(super) fn meaning(path: &str) -> Vec<u8> {
    clean(&decode(path), true).path
}

#[cfg(test)]
mod tests {
    use super::{Reading::*, *};

    #[test]
    fn each_reading_gives_what_rules_see_and_what_the_backend_gets() {
        for (reading, path, expected) in [
            (Decoded, "/a%2Fb//c/%2e%2E/%64", Some(("/a/b/d", "/a%2Fb//c/%2e%2E/%64"))),
            (Decoded, "/a/b/..", Some(("/a/", "/a/b/.."))),
            (Decoded, "/a%252F", Some(("/a%2F", "/a%252F"))),
            (Decoded, "/..%2Fa", None),
            (Decoded, "/a%00", None),
            (Decoded, "/a%2", None),
            (KeepsReserved, "/a%2fb//c/%2e%2E/%64%20", Some(("/a%2Fb/d ", "/a%2Fb/d%20"))),
            (KeepsReserved, "/a/b/..", Some(("/a", "/a"))),
            (KeepsReserved, "/../a/", Some(("/a/", "/a/"))),
            (KeepsReserved, "/a%2Fb|", Some(("/a/b|", "/a/b%7C"))),
            (KeepsEscapes, "/%61%20//b/..", Some(("/a%20/", "/a%20/"))),
        ] {
            let read = reading.read(path).map(|read| (text(&read.matched), read.passed_on));
            assert_eq!(
                read,
                expected.map(|(matched, sent)| (matched.into(), sent.into())),
                "{reading:?} {path}"
            );
        }
    }
}
