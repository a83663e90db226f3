table: ods.ods_payment_info
rules:
  - unique: id
  - not_null: amount
  - range: { column: amount, min: 0, max: 1000000 }
  - accepted_values: { column: payment_status, values: [SUCCESS, FAILED] }
  - references: { column: order_id, table: ods.ods_order_info, key: id }
  - freshness: { column: payment_time, within: 6h, severity: warn }
