table: ods.ods_order_info
rules:
  - row_count: { min: 1, max: 50000000 }
  - not_null: id
  - unique: id
  - not_null: user_id
  - references: { column: user_id, table: ods.ods_user_info, key: id, partition: same }
  - range: { column: total_amount, min: 0, max: 1000000 }
  - accepted_values: { column: order_status, values: [CREATED, PAID, CANCELLED] }
  - condition: operate_time >= create_time
  # A replica that has stopped shows as a day that ends early.
  - freshness: { column: create_time, within: 3h }
