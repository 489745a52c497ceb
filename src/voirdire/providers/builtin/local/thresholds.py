"""Below which probability of support a small model's sentence counts as unsupported.

At 0.5 these models fail nearly every answer. The values give the best balanced accuracy on
RAGTruth's question answering; docs/small-judges.md has the method. They are a starting point, and
no substitute for labels on your own data.
"""

SHIPPED = {
    "google/flan-t5-base": 0.45,
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": 0.02,
}
