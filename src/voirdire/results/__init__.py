"""From judgments to scores, statistics, gates and conclusions."""
