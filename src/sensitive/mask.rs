//! Masking personal values in text that other systems wrote, before it reaches a log or an alert.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Email addresses, and runs of digits as long as a mobile, ID or card number.
pub fn mask_personal(text: &str) -> String {
    static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9A-Za-z._%+-]+@[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)+|[0-9]{11,}[Xx]?").expect("a valid pattern")
    });
    PERSONAL.replace_all(text, |found: &Captures| format!("{}***", &found[0][..1])).into_owned()
}

/// Strikes out what follows a name such as `password=`, up to the next space, and a URL's password.
pub fn mask_credentials(text: &str) -> String {
    static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?i-u:(?:passw|passphrase|pwd|secret|token|(?:access|api|private)[_.-]?key)[\w.-]*|pass|key)";
        Regex::new(&format!(r#"({name}=)('[^']*'|"[^"]*"|[^ \n]*)|(://[^ /:@]*:)[^ /]*(@)"#)).expect("a valid pattern")
    });
    if text.contains(['=', '@']) { CREDENTIAL.replace_all(text, "$1$3***$4").into_owned() } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_and_addresses_go_and_the_rest_stays() {
        let masked = super::mask_personal("near '手机13812345678, li@example.com' at line 12 for 'etl'@'10.0.0.1'");
        assert_eq!(masked, "near '手机1***, l***' at line 12 for 'etl'@'10.0.0.1'");
    }
}
