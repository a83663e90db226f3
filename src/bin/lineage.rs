fn main() {
    dwtasks::task::main::<dwtasks::lineage::Lineage>()
}
