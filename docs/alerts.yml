groups:
  - name: cartfill
    rules:
      - alert: CartfillErrors
        expr: sum(rate(cartfill_request_seconds_count{status=~"5.."}[5m])) / sum(rate(cartfill_request_seconds_count[5m])) > 0.01
        for: 5m
      - alert: CartfillSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(cartfill_request_seconds_bucket{route="/v1/recommendations"}[5m]))) > 0.05
        for: 10m
      - alert: CartfillModelIsOld
        expr: max(cartfill_model_age_seconds) > 3 * 86400
      - alert: CartfillModelRefused
        expr: sum(increase(cartfill_load_failures_total[10m])) > 0
      - alert: CartfillIdsDoNotMatch
        expr: sum(rate(cartfill_unknown_items_total[30m])) / sum(rate(cartfill_cart_lines_total[30m])) > 0.2
        for: 30m
      - alert: CartfillServesTheSampleShop
        expr: cartfill_model_info{sample="true"} == 1
        for: 1h
      - alert: CartfillModelIsHeld
        expr: max(cartfill_model_held) == 1
        for: 1d
      - alert: CartfillDropsVisitors
        expr: sum(increase(cartfill_dropped_total[30m])) > 0
