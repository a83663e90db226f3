fn main() {
    dwtasks::task::main::<dwtasks::ingest::IngestLayer>()
}
