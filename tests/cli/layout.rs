//! Imports point down the list in src/lib.rs.

use regex::Regex;

/// Each source file's top module and its text.
fn sources() -> Vec<(String, String)> {
    let files = glob::glob("src/**/*.rs").unwrap().map(Result::unwrap);
    let module = |file: &std::path::Path| file.iter().nth(1).unwrap().to_str().unwrap().replace(".rs", "");
    files.map(|file| (module(&file), std::fs::read_to_string(file).unwrap())).collect()
}

#[test]
fn imports_point_down() {
    let library = std::fs::read_to_string("src/lib.rs").unwrap();
    let rank = |module: &str| library.split("\n\n").position(|group| group.contains(&format!("pub mod {module};")));
    let (import, mut imports) = (Regex::new(r"\bcrate::(\w+|\{)").unwrap(), 0);
    for (module, text) in sources() {
        for found in import.captures_iter(&text).filter(|found| ![&*module, "seeded_cases"].contains(&&found[1])) {
            assert!(rank(&found[1]) > rank(&module), "{module} imports {}", &found[1]);
            imports += 1;
        }
    }
    assert!(imports > 100);
}

#[test]
fn only_the_engine_names_datafusion() {
    let mut users: Vec<_> =
        sources().into_iter().filter(|(_, text)| text.contains("datafusion")).map(|found| found.0).collect();
    users.dedup();
    assert_eq!(users, ["engine"]);
}
