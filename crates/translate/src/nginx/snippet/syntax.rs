//! nginx's configuration language, as `ngx_conf_read_token` reads it.

use std::{iter::Peekable, str::Chars};

/// Deeper blocks are never understood, so they need not be read.
const MAX_DEPTH: usize = 3;

#[derive(Debug, PartialEq)]
pub(in crate::nginx) struct Directive {
    /// Its name and arguments, without their quotes.
    pub(in crate::nginx) words: Vec<String>,
    pub(in crate::nginx) block: Option<Vec<Directive>>,
}

/// Nothing, unless the text is whole directives.
pub(in crate::nginx) fn parse(text: &str) -> Option<Vec<Directive>> {
    block(&mut text.chars().peekable(), 0)
}

/// A text that [`parse`] reads as these directives.
pub(in crate::nginx) fn write<'d>(directives: impl Iterator<Item = &'d Directive>) -> String {
    let mut text = String::new();
    for Directive { words, block } in directives {
        for word in words {
            text.extend(["\"", &word.replace('\\', r"\\").replace('"', "\\\""), "\" "]);
        }
        match block {
            Some(block) => text.extend(["{", &write_block(block), "}"]),
            None => text.push(';'),
        }
    }
    text
}

fn write_block(block: &[Directive]) -> String {
    write(block.iter())
}

/// One word that nginx reads as exactly `text`. It has no escape for `$`, so ingress-nginx has a variable.
pub(in crate::nginx) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', DOLLAR))
}

/// The text of a word that has no variable in it.
pub(super) fn literal(word: &str) -> Option<String> {
    let is_plain = !word.replace(DOLLAR, "").contains(|c: char| c == '$' || c.is_control());
    is_plain.then(|| word.replace(DOLLAR, "$"))
}

const DOLLAR: &str = "${literal_dollar}";

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

fn block(chars: &mut Peekable<Chars<'_>>, depth: usize) -> Option<Vec<Directive>> {
    let (mut directives, mut words) = (Vec::new(), Vec::new());
    loop {
        match chars.next() {
            None => return (depth == 0 && words.is_empty()).then_some(directives),
            Some('}') => return (depth > 0 && words.is_empty()).then_some(directives),
            Some('#') => while chars.next_if(|c| *c != '\n').is_some() {},
            Some(';' | '{') if words.is_empty() || depth == MAX_DEPTH => return None,
            Some(end @ (';' | '{')) => {
                let block = if end == '{' { Some(block(chars, depth + 1)?) } else { None };
                directives.push(Directive { words: std::mem::take(&mut words), block });
            }
            Some(c) if is_space(c) => {}
            Some(first) => words.push(word(first, chars)?),
        }
    }
}

fn word(first: char, chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    let quote = matches!(first, '"' | '\'').then_some(first);
    let (mut word, mut c) = (String::new(), if quote.is_some() { chars.next()? } else { first });
    let ends = |next: char| is_space(next) || next == ';' || next == '{';
    loop {
        match c {
            // The condition of an `if` may end right behind a quote.
            _ if Some(c) == quote => {
                return chars.peek().is_some_and(|next| ends(*next) || *next == ')').then_some(word);
            }
            '\\' => match chars.next()? {
                escaped @ ('"' | '\'' | '\\') => word.push(escaped),
                't' => word.push('\t'),
                'r' => word.push('\r'),
                'n' => word.push('\n'),
                other => word.extend(['\\', other]),
            },
            _ => word.push(c),
        }
        let next = *chars.peek()?;
        if quote.is_none() && ends(next) && (c, next) != ('$', '{') {
            return Some(word);
        }
        c = chars.next()?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_where_nginx_ends_them() {
        for (text, expected) in [
            ("a  b;", &["a", "b"][..]),
            ("# c;\r\na 'b; }' \"\"; # d", &["a", "b; }", ""]),
            (r#"a "b\"c" \.d#e;"#, &["a", "b\"c", r"\.d#e"]),
            ("a ${b}c;", &["a", "${b}c"]),
        ] {
            let words = expected.iter().map(ToString::to_string).collect();
            assert_eq!(parse(text), Some(vec![Directive { words, block: None }]), "{text}");
        }
        for text in ["a", "a 'b;", "a 'b'c;", ";", "a; }", "a { b;", "} a {", "a { b { c { d { e; } } } }"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn quoted_text_stays_text() {
        for text in ["", "a\"; deny all; #", r"\", r"\n", "$host", "${literal_dollar}", "'{}'"] {
            let directives = parse(&format!("a {};", quote(text))).unwrap();
            assert_eq!(literal(&directives[0].words[1]).as_deref(), Some(text));
        }
    }
}
