//! nginx's configuration language, as a tree.

use std::fmt;
use std::iter::Peekable;
use std::str::Chars;

use anyhow::{Context, Result, bail, ensure};

/// Its words are as nginx sees them, without quotes. They are quoted when printed, so no value can end a directive.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(super) struct Directive {
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) block: Option<Block>,
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub(super) struct Block(pub(super) Vec<Directive>);

impl Directive {
    pub(super) fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", String::as_str)
    }
}

impl Block {
    /// A block of one directive.
    pub(super) fn of(name: &str, arguments: &[&str]) -> Self {
        let mut block = Self::default();
        block.add(name, arguments);
        block
    }

    pub(super) fn add(&mut self, name: &str, arguments: &[&str]) {
        self.push(name, arguments, None);
    }

    /// Adds a directive whose words are whatever has spaces around it.
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        let mut words = line.as_ref().split_whitespace();
        if let Some(name) = words.next() {
            self.add(name, &words.collect::<Vec<_>>());
        }
    }

    pub(super) fn nest(&mut self, name: &str, arguments: &[&str], block: Self) {
        self.push(name, arguments, Some(block));
    }

    /// Adds an `if`.
    pub(super) fn when(&mut self, condition: &[&str], block: Self) {
        self.nest("if", &[&["("], condition, &[")"]].concat(), block);
    }

    pub(super) fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Removes and returns the directives of one name.
    pub(super) fn take(&mut self, name: &str) -> Vec<Directive> {
        self.0.extract_if(.., |directive| directive.name == name).collect()
    }

    /// Whether it has a directive of this name, at any depth.
    pub(super) fn contains(&self, name: &str) -> bool {
        let has = |directive: &Directive| {
            directive.name == name || directive.block.as_ref().is_some_and(|block| block.contains(name))
        };
        self.0.iter().any(has)
    }

    fn push(&mut self, name: &str, arguments: &[&str], block: Option<Self>) {
        let arguments = arguments.iter().map(ToString::to_string).collect();
        self.0.push(Directive { name: name.into(), arguments, block });
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        parse_block(&mut text.chars().peekable(), 0)
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for directive in &self.0 {
            write!(f, "{indent}{}", quoted(&directive.name))?;
            for argument in &directive.arguments {
                write!(f, " {}", quoted(argument))?;
            }
            match &directive.block {
                None => writeln!(f, ";")?,
                Some(block) => {
                    writeln!(f, " {{")?;
                    block.print(f, depth + 1)?;
                    writeln!(f, "{indent}}}")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, 0)
    }
}

fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_graphic() && !"\"'\\;{}#".contains(c)) {
        return word.into();
    }
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
}

type Input<'a> = Peekable<Chars<'a>>;

fn parse_block(input: &mut Input, depth: usize) -> Result<Block> {
    ensure!(depth < 16, "its blocks are nested too deeply");
    let (mut block, mut words) = (Block::default(), Vec::<String>::new());
    while let Some(next) = input.next() {
        match next {
            '#' => while input.next_if(|c| *c != '\n').is_some() {},
            ';' | '{' => {
                let mut all = std::mem::take(&mut words).into_iter();
                let name = all.next().with_context(|| format!("it has a stray {next}"))?;
                let inner = if next == '{' { Some(parse_block(input, depth + 1)?) } else { None };
                block.0.push(Directive { name, arguments: all.collect(), block: inner });
            }
            '}' if depth > 0 && words.is_empty() => return Ok(block),
            '}' => bail!("it has a stray }}"),
            '"' | '\'' => words.push(quoted_word(input, next)?),
            space if space.is_ascii_whitespace() => {}
            first => words.push(bare_word(input, first)),
        }
    }
    ensure!(depth == 0 && words.is_empty(), "it ends in the middle of a directive");
    Ok(block)
}

fn quoted_word(input: &mut Input, quote: char) -> Result<String> {
    let mut word = String::new();
    loop {
        match input.next().context("a quote is not closed")? {
            next if next == quote => break,
            next => push_unescaped(&mut word, next, input),
        }
    }
    let ends = input.peek().is_none_or(|next| next.is_ascii_whitespace() || ";{)".contains(*next));
    ensure!(ends, "a word goes on after its closing quote");
    Ok(word)
}

fn bare_word(input: &mut Input, first: char) -> String {
    let mut word = String::new();
    push_unescaped(&mut word, first, input);
    // A brace opens a block, except in `${name}`.
    while let Some(next) =
        input.next_if(|c| !c.is_ascii_whitespace() && *c != ';' && (*c != '{' || word.ends_with('$')))
    {
        push_unescaped(&mut word, next, input);
    }
    word
}

fn push_unescaped(word: &mut String, next: char, input: &mut Input) {
    if next != '\\' {
        return word.push(next);
    }
    match input.next() {
        Some(same @ ('"' | '\'' | '\\')) => word.push(same),
        Some('n') => word.push('\n'),
        Some('r') => word.push('\r'),
        Some('t') => word.push('\t'),
        other => word.extend(Some('\\').into_iter().chain(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printing_keeps_the_words_that_nginx_would_see() {
        let text = r#"if ($uri ~ "^/a{2}\.b") { return 200 'it\'s ${host};'; } # note"#;
        let block = Block::parse(text).unwrap();
        assert_eq!(block.0[0].arguments, ["($uri", "~", r"^/a{2}\.b", ")"]);
        assert_eq!(block.0[0].block, Some(Block::of("return", &["200", "it's ${host};"])));
        assert_eq!(Block::parse(&block.to_string()).unwrap(), block);
        for broken in ["a", "a {", "}", ";", "a 'b;", "a 'b'c;"] {
            assert!(Block::parse(broken).is_err(), "{broken}");
        }
    }
}
