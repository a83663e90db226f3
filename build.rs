fn main() {
    // `dwtasks init` embeds these folders, and Cargo would not notice by itself that they have changed.
    for folder in ["dags", "datax-jobs", "ds-workflows", "layer-sql", "quality-rules"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // Rust's own linker keeps the unwinding tables of code that it drops: over 4 MB of the engine's.
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    if is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") {
        for executable in ["asset-sensor", "classify", "lineage", "notify", "tag"] {
            println!("cargo::rustc-link-arg-bin={executable}=-fuse-ld=bfd");
        }
    }
}
