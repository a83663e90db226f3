table: ods.ods_payment_hourly
# An hour of the night may have no payment.
allow_empty: true
rules:
  - unique: id
  - range: { column: amount, min: 0, max: 1000000 }
  - accepted_values: { column: payment_status, values: [SUCCESS, FAILED] }
