table: ads.ads_daily_dashboard
rules:
  - row_count: { min: 1, max: 1 }
  - not_null: gmv
  - range: { column: order_count, min: 1 }
  - range: { column: avg_order_amount, min: 1, max: 100000 }
  - condition: buyer_count <= order_count AND buyer_count <= total_users AND new_users <= total_users
  # These catch a join that multiplies rows, whichever layer it is in.
  - reconcile:
      name: GMV equals the orders' own totals
      with: { table: ods.ods_order_info, filter: "create_time >= '${window_start}'" }
      figures: { sum(gmv): sum(total_amount) }
  - reconcile:
      name: the amount is conserved from DWD
      with: dwd.dwd_order_line
      figures: { sum(gmv): sum(amount), sum(order_count): count(DISTINCT order_id) }
  - condition:
      name: no more is paid than the paid orders are worth
      sql: >
        paid_amount <= (SELECT nvl(sum(total_amount), 0) FROM ods.ods_order_info
                        WHERE dt = '${dt}' AND order_status = 'PAID')
