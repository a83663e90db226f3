fn main() {
    dwtasks::task::main::<dwtasks::classify::Classify>()
}
