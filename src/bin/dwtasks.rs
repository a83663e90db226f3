fn main() {
    dwtasks::task::main::<dwtasks::admin::Admin>()
}
