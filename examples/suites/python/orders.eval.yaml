# Start agent.py, then: aaa eval examples/suites/python
target:
  url: http://127.0.0.1:${env:PORT:-8000}/chat
  body: { question: "{{task}}" }
  answer: reply
  receiver:
    port: ${env:OTLP_PORT:-4318}
cases:
  - { id: shipped, input: Where is order 1001?, expected: shipped }
  - { id: unpaid, input: Has order 1002 left yet?, expected: waiting for payment }
metrics:
  - contains
  - toolCalled: { tools: [look_up_order], forbidden: [cancel_order] }
  - budgeted: { latencyS: 10 }
