import numpy as np
import pytest

from benchmarks.pooling import measure, simulated
from voirdire.stats.correction import corrected_mean
from voirdire.stats.pooling import pooled_means


def pooled(case, labelled):
    groups, human = case.pool["model"].to_numpy(), case.pool["human"].to_numpy()
    weights = 1 / (np.bincount(groups, labelled) / np.bincount(groups)).clip(1e-9)[groups]
    found = pooled_means(groups, case.said, np.where(labelled, human, np.nan), weights, np.ones(len(groups)))
    return found, np.bincount(groups, human) / np.bincount(groups)


def test_pooling_beats_the_judges_and_the_labels_and_covers_a_favoured_model():
    found = measure(simulated(favour=0.8), 100, draws=40)
    assert found.corrected < found.judges < found.labels_alone
    assert found.cover >= 0.93 and found.worst_cover >= 0.85


def test_judges_that_match_every_label_keep_their_scores_and_some_doubt():
    found, truth = pooled(simulated(10, error=0), np.arange(1000) % 10 == 0)
    assert found.score == pytest.approx(truth) and (found.high - found.low > 0.02).all()


def test_many_labels_lead_to_the_models_own_correction_and_all_to_the_truth():
    case, place = simulated(4, 2000, judges=1, favour=1), np.arange(8000)
    labelled = (place < 2000) | (place % 5 == 0)
    found, truth = pooled(case, labelled)
    assert [found.low[0], found.high[0]] == pytest.approx([truth[0]] * 2, abs=1e-6)
    for model in (1, 2, 3):
        own, human = place // 2000 == model, case.pool["human"].to_numpy()
        rows = own & labelled
        alone = corrected_mean(human[rows], case.said[rows, 0], np.full(400, 5.0), case.said[own, 0].mean())
        assert found.score[model] == pytest.approx(alone.score, abs=0.01)


def test_a_model_with_no_label_has_a_wider_interval():
    place = np.arange(1000)
    found, truth = pooled(simulated(10), (place >= 100) & (place % 3 == 0))
    assert found.low[0] < truth[0] < found.high[0]
    assert found.high[0] - found.low[0] > np.median(found.high - found.low)
