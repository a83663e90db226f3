//! Names and comments as words. Rules match whole words, so `acid_level` holds no `cid`.

/// Splits at punctuation, at camel case, and between Latin letters, digits and other scripts. All in lower case.
pub fn words(text: &str) -> Vec<String> {
    let script = |c: char| (c.is_ascii_alphabetic(), c.is_ascii_digit());
    let characters: Vec<char> = text.chars().collect();
    let mut words: Vec<String> = Vec::new();
    for (index, &current) in characters.iter().enumerate().filter(|(_, c)| c.is_alphanumeric()) {
        let ends_capitals = characters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        let continues = index.checked_sub(1).map(|before| characters[before]).is_some_and(|before| {
            let starts_hump = current.is_ascii_uppercase() && (before.is_ascii_lowercase() || ends_capitals);
            before.is_alphanumeric() && script(before) == script(current) && !starts_hump
        });
        match words.last_mut().filter(|_| continues) {
            Some(word) => word.push(current.to_ascii_lowercase()),
            None => words.push(current.to_ascii_lowercase().into()),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::words;

    #[test]
    fn every_style_of_name() {
        assert_eq!(words("userIDCard_no2"), ["user", "id", "card", "no", "2"]);
        assert_eq!(words("客户IP地址, E-MAIL"), ["客户", "ip", "地址", "e", "mail"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn snake_and_camel_case_give_the_same_words(parts in prop::collection::vec("[a-z]{2,6}", 1..5)) {
            let camel: String = parts.iter().map(|part| part[..1].to_uppercase() + &part[1..]).collect();
            prop_assert_eq!(&words(&camel), &parts);
            prop_assert_eq!(&words(&parts.join("_").to_uppercase()), &parts);
        }
    }
}
