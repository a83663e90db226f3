project: shop
description: The warehouse's health check, and then its labels
schedule: 0 6 * * *
tasks:
  health: { run: dwtasks doctor --date "$DATE" --alert, retries: 2 }
  classify: { run: classify, after: [health] }
  tag: { run: tag apply, after: [classify] }
