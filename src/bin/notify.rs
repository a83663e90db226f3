fn main() {
    dwtasks::task::main::<dwtasks::notify::Notify>()
}
