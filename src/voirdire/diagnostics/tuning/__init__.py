"""`tune`: trying other rubrics, judges and prompts on the labelled answers."""
