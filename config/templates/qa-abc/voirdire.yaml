# Grades question-answer pairs A, B or C against their source chunk.
samples: samples.jsonl
rubric: qa-abc
judges:
  # Runs on this machine, with the `local` extra. It is small: replace it, or add others.
  small: {provider: local, model: google/flan-t5-base}
  # qwen: {provider: vllm, base_url: "http://localhost:8000/v1", model: Qwen/Qwen3-32B}
  # gpt: {provider: openai, model: gpt-5.4-mini}
  # claude: {provider: anthropic, model: claude-sonnet-5-6}
# gold: labels.csv      # sample_id,criterion,rater,value
# local_only: true      # refuse every judge outside your own network
# budget: 5             # US dollars for one run
output: results
