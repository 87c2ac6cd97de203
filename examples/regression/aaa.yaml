evaluators:
  - group: checks
    metrics:
      - toolCalled: find_order
