table: ods.ods_order_detail
rules:
  - unique: id
  - not_null: order_id
  # DWD joins each line to the same day's orders, and would drop one without.
  - references: { column: order_id, table: ods.ods_order_info, key: id, partition: same }
  - references: { column: product_id, table: ods.ods_product_info, key: id, partition: same }
  - range: { column: quantity, min: 0, max: 1000 }
