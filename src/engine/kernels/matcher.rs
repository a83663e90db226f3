//! Whether a regular expression occurs in each of many short texts.
//!
//! For a phone number or an address, starting a search costs the `regex` crate more than the search. A small automaton
//! is therefore laid out as a table, which takes one look-up for each byte.

use regex::Regex;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::start;

use crate::error::{Error, Result};

/// In a longer text, skipping ahead to a literal or stopping early is worth more.
const LONGEST_TEXT: usize = 64;
const DEAD: u8 = 0;
const MATCHED: u8 = 1;
const START: u8 = 2;

#[derive(Debug)]
pub struct Matcher {
    regex: Regex,
    table: Option<Table>,
}

#[derive(Debug)]
struct Table {
    /// By state, then by byte.
    next: Box<[[u8; 256]; 256]>,
    matches_at_end: [bool; 256],
}

impl Table {
    /// `None` if it has too many states.
    fn of(pattern: &str) -> Option<Table> {
        let automaton = DFA::new(pattern).ok()?;
        let mut cache = automaton.create_cache();
        let mut states = vec![automaton.start_state(&mut cache, &start::Config::new()).ok()?];
        let mut table = Table { next: vec![[DEAD; 256]; 256].try_into().ok()?, matches_at_end: [false; 256] };
        (table.next[usize::from(MATCHED)], table.matches_at_end[usize::from(MATCHED)]) = ([MATCHED; 256], true);
        for row in usize::from(START).. {
            let Some(&state) = states.get(row - usize::from(START)) else { break };
            table.matches_at_end[row] = automaton.next_eoi_state(&mut cache, state).ok()?.is_match();
            for byte in 0..=u8::MAX {
                table.next[row][usize::from(byte)] = match automaton.next_state(&mut cache, state, byte).ok()? {
                    next if next.is_match() => MATCHED,
                    next if next.is_dead() => DEAD,
                    next => {
                        let place = states.iter().position(|known| *known == next).unwrap_or(states.len());
                        states.extend((place == states.len()).then_some(next));
                        u8::try_from(place).ok()?.checked_add(START)?
                    }
                };
            }
        }
        // Clearing the cache renumbers the states.
        (cache.clear_count() == 0).then_some(table)
    }
}

impl Matcher {
    pub fn new(pattern: &str) -> Result<Matcher> {
        Ok(Matcher { regex: Regex::new(pattern).map_err(Error::bug)?, table: Table::of(pattern) })
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        let Some(table) = self.table.as_ref().filter(|_| text.len() <= LONGEST_TEXT) else {
            return self.regex.is_match(text);
        };
        table.matches_at_end
            [usize::from(text.bytes().fold(START, |state, byte| table.next[usize::from(state)][usize::from(byte)]))]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_small_automaton_gets_a_table() {
        assert!(Table::of(r"^[a-z0-9._]+@[a-z0-9]+\.[a-z]+\z").is_some());
        let large = Matcher::new("a[ab]{12}c").unwrap();
        assert!(large.table.is_none() && large.is_match("aabababababbbc"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_table_answers_as_the_library_does(
            pattern in r"\^?((a|中|\.|\[\^a\]|\(a\|b中\|\))(\*|\+|\?|\{2\}|)\|?){1,4}(\\z)?",
            texts in prop::collection::vec("[ab中\n]{0,6}", 30),
        ) {
            let matcher = Matcher::new(&pattern).unwrap();
            prop_assert!(matcher.table.is_some());
            for text in &texts {
                prop_assert_eq!(matcher.is_match(text), matcher.regex.is_match(text), "{:?}", text);
            }
        }
    }
}
