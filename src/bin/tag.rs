fn main() {
    dwtasks::task::main::<dwtasks::tag::TagColumns>()
}
