table: ods.ods_user_info
rules:
  - row_count: { min: 10 }
  - not_null: id
  - unique: id
  - not_null: { column: phone, tolerate: 1%, severity: warn }
  - pattern: { column: phone, regex: '^1[3-9][0-9]{9}$', tolerate: 1%, severity: warn }
