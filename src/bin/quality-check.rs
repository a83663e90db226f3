fn main() {
    dwtasks::task::main::<dwtasks::quality::QualityCheck>()
}
