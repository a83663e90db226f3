//! The keys that describe delimited text, which several plugins share.

use super::section::Section;
use crate::error::{Error, Result};
use crate::lake::text::{OnDelimiter, Quoting, TextDialect};

pub fn encoding(parameters: &Section, key: &'static str) -> Result<Option<&'static encoding_rs::Encoding>> {
    let known = |name: String| {
        // Lines are found before they are decoded.
        let found = encoding_rs::Encoding::for_label(name.as_bytes()).filter(|found| found.is_ascii_compatible());
        found.ok_or_else(|| Error::unsupported(format!("the encoding `{name}`")))
    };
    parameters.text(key)?.map(known).transpose()
}

pub fn on_delimiter(parameters: &Section) -> Result<OnDelimiter> {
    match parameters.text("onDelimiter")?.as_deref() {
        None | Some("reject") => Ok(OnDelimiter::Reject),
        Some("escape") => Ok(OnDelimiter::Escape),
        Some("space") => Ok(OnDelimiter::Space),
        Some("drop") => Ok(OnDelimiter::Drop),
        Some(_) => Err(parameters.wrong("onDelimiter", "must be reject, escape, space or drop")),
    }
}

/// Without a default, `fieldDelimiter` is required.
pub fn dialect(parameters: &Section, default: Option<&str>, may_be_long: bool) -> Result<TextDialect> {
    let delimiter = parameters
        .raw_text("fieldDelimiter")?
        .or(default.map(str::to_owned))
        .ok_or_else(|| parameters.missing("fieldDelimiter"))?;
    if delimiter.is_empty() || delimiter.contains(['\n', '\r']) || delimiter.chars().count() > 1 && !may_be_long {
        return Err(parameters
            .wrong("fieldDelimiter", "must be one character, and not a line break")
            .hint(r#"Hive's usual one is "\u0001""#));
    }
    Ok(TextDialect {
        encoding: encoding(parameters, "encoding")?.unwrap_or(encoding_rs::UTF_8),
        on_delimiter: on_delimiter(parameters)?,
        ..TextDialect::plain(delimiter, parameters.raw_text("nullFormat")?)
    })
}

/// `csvReaderConfig` or `csvWriterConfig`
pub fn configure_csv(dialect: &mut TextDialect, config: &Section) -> Result<()> {
    // Limits that would only lose rows.
    config.ignore(&["safetySwitch", "skipEmptyRecords", "captureRawRecord"]);
    config.refuse(&["useComments", "forceQualifier", "recordDelimiter", "delimiter"])?;
    if let Some(quotes) = config.flag("useTextQualifier")? {
        dialect.quoting = if quotes { Quoting::Csv } else { Quoting::None };
    }
    dialect.quote = config.number("textQualifier")?.unwrap_or(dialect.quote);
    dialect.trims = config.flag("trimWhitespace")?.unwrap_or(false);
    dialect.backslash_in_quotes = config.number::<u8>("escapeMode")? == Some(2);
    config.warn_of_unused();
    Ok(())
}
