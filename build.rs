//! `dwtasks init` embeds these folders, and Cargo would not notice by itself that they have changed.

fn main() {
    for folder in ["dags", "datax-jobs", "layer-sql", "quality-rules"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
