requires: [question, context]
criteria:
  - id: supported
    ask: Does the context support what is said? Greetings, and saying that the answer is unknown, count as supported.
    per: sentence
    grounding: true
    evidence: never
  - id: relevant
    ask: Does the answer address the question?
    show: [question]
    evidence: never
  - id: complete
    ask: Does the answer give all that the context offers on the question?
    evidence: never
  - id: correct
    ask: Does the answer give the same result as the reference? Other words and further true details are fine.
    show: [question, reference]
    evidence: never
  - id: retrieved
    ask: Does the context hold what it takes to answer the question?
    weight: 0
    evidence: never
