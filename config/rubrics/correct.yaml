requires: [reference]
criteria:
  - id: correct
    ask: Does the answer give the same result as the reference? Other words and further true details are fine.
    show: [question, reference]
    evidence: never
