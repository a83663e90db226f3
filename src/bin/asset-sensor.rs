fn main() {
    dwtasks::task::main::<dwtasks::sensor::AssetSensor>()
}
