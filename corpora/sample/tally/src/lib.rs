//! Counts the words of a text without copying them.

use std::collections::HashMap;

/// Builds a [`Tally`] from some texts.
#[macro_export]
macro_rules! tally {
    ($($text:expr),* $(,)?) => {{
        let mut tally = $crate::Tally::default();
        $(tally.add($text);)*
        tally
    }};
}

/// How often each word has been seen. The words borrow from their texts.
#[derive(Debug, Default)]
pub struct Tally<'text> {
    counts: HashMap<&'text str, u64>,
}

impl<'text> Tally<'text> {
    /// A word is a run of letters, digits and apostrophes.
    pub fn add(&mut self, text: &'text str) {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
        for word in words.filter(|word| !word.is_empty()) {
            *self.counts.entry(word).or_default() += 1;
        }
    }

    /// The commonest words, or `None` when there are none at all.
    pub fn top(&self, limit: usize) -> Option<Vec<(&'text str, u64)>> {
        let mut rows: Vec<_> = self.counts.iter().map(|(&word, &count)| (word, count)).collect();
        rows.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        rows.truncate(limit);
        (!self.counts.is_empty()).then_some(rows)
    }
}

/// The bytes as text, up to the first one that is not ASCII.
pub fn ascii_prefix(bytes: &[u8]) -> &str {
    let end = bytes.iter().position(|&byte| byte > 0x7F).unwrap_or(bytes.len());
    // SAFETY: ASCII is valid UTF-8, so this unsafe call needs no second pass.
    unsafe { std::str::from_utf8_unchecked(&bytes[..end]) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_are_not_part_of_words() {
        let tally = tally![r#"she said "yes""#, "yes, it's /* no comment */"];
        assert_eq!(tally.top(1).unwrap(), [("yes", 2)]);
    }

    #[test]
    fn a_prefix_stops_at_latin_1() {
        assert_eq!(super::ascii_prefix(b"caf\xe9"), "caf");
    }
}
