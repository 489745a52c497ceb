# A German benchmark: a file of answers for each model, and criteria for each task.
samples: answers/*.jsonl
rubric: rubric.yaml
tasks: tasks.yaml
judges:
  # Runs on this machine, with the `local` extra. It is too small to publish a ranking with.
  small: {provider: local, model: google/flan-t5-base}
  # qwen: {provider: vllm, base_url: "http://localhost:8000/v1", model: Qwen/Qwen3-32B}
  # gpt: {provider: openai, model: gpt-5.4-mini}
  # claude: {provider: anthropic, model: claude-sonnet-5-6}
# families: {"qwen*": qwen}   # of the judged models, to find a judge that favours its own
output: results
