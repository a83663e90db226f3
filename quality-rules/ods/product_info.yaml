table: ods.ods_product_info
rules:
  - unique: id
  - not_null: price
  - range: { column: price, min: 0.01, max: 100000 }
