# pip install pydantic-ai-slim, then: aaa eval support.eval.yaml
target: { python: ./agent.py:answer }
cases:
  - input: Refund order 7
    metadata:
      recorded_tools: [{ name: refund, args: { order: 7 }, result: 40 euros paid back }]
    metrics:
      - toolCalled: refund
      - contains: 40 euros
  - input: I want my money back
    metrics:
      - toolCalled: { forbidden: [refund] }
metrics:
  - python: ./checks.py:is_brief
