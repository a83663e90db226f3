//! Partitions as `key=value` folders, escaped as Hive escapes them.

use std::fmt::Write;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::Lake;
use crate::error::Result;
use crate::model::TableDef;
use crate::os::files;

/// The folder of rows whose key is NULL.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition {
    /// One for each partition column. An unpartitioned table has one partition, with no values.
    pub values: Vec<Option<String>>,
    pub folder: PathBuf,
}

fn escape(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, character| {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            let _ = write!(escaped, "%{:02X}", character as u8);
        } else {
            escaped.push(character);
        }
        escaped
    })
}

fn folder_name(key: &str, value: Option<&str>) -> String {
    format!("{}={}", escape(key), value.map_or(NULL_VALUE.into(), escape))
}

/// A folder's key, in lower case, and its value.
pub fn partition_of(folder_name: &str) -> Option<(String, String)> {
    let (key, value) = folder_name.split_once('=')?;
    let unescape = |text| percent_decode_str(text).decode_utf8_lossy();
    Some((unescape(key).to_lowercase(), unescape(value).into_owned()))
}

fn value_of(key: &str, folder_name: &str) -> Option<Option<String>> {
    partition_of(folder_name).filter(|(found, _)| found == key).map(|(_, value)| (value != NULL_VALUE).then_some(value))
}

impl Partition {
    /// As `SHOW PARTITIONS` prints it.
    pub fn name(&self, table: &TableDef) -> String {
        let parts = table
            .partition_columns
            .iter()
            .zip(&self.values)
            .map(|(key, value)| folder_name(&key.name, value.as_deref()));
        parts.collect::<Vec<_>>().join("/")
    }
}

impl Lake {
    pub fn partition(&self, table: &TableDef, values: Vec<Option<String>>) -> Partition {
        let mut partition = Partition { values, folder: self.table_folder(table) };
        partition.folder.extend(partition.name(table).split_terminator('/'));
        partition
    }

    /// The partitions that exist, in order. The folders are the only record, so none needs registering.
    pub fn partitions(&self, table: &TableDef) -> Result<Vec<Partition>> {
        let mut found = vec![Partition { values: Vec::new(), folder: self.table_folder(table) }];
        for key in &table.partition_columns {
            let mut deeper = Vec::new();
            for parent in found {
                for entry in files::if_found(fs_err::read_dir(&parent.folder))?.into_iter().flatten() {
                    let entry = entry?;
                    if let Some(value) = value_of(&key.name, &entry.file_name().to_string_lossy())
                        && !entry.file_type()?.is_file()
                    {
                        deeper
                            .push(Partition { values: [&parent.values[..], &[value]].concat(), folder: entry.path() });
                    }
                }
            }
            found = deeper;
        }
        found.sort();
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_are_hives() {
        assert_eq!(folder_name("dt", Some("2024-01-15 03:00/华东")), "dt=2024-01-15 03%3A00%2F华东");
        assert_eq!(value_of("dt", "DT=__HIVE_DEFAULT_PARTITION__"), Some(None));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_value_stays_one_folder_and_reads_back(value in "(\\PC|[/%=.\\n\\x00]){1,12}") {
            let name = folder_name("dt", Some(&value));
            prop_assert!(!name.contains(['/', '\0']));
            prop_assert_eq!(value_of("dt", &name), Some(Some(value)));
        }
    }
}
