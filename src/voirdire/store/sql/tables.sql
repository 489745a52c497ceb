-- The tables that Python fills. docs/results.md describes them.
CREATE TABLE meta (format INTEGER, voirdire VARCHAR, run_id VARCHAR, min_coverage DOUBLE, read_as VARCHAR);
CREATE TABLE sources (name VARCHAR, text VARCHAR);
CREATE TABLE criteria (
    rule VARCHAR, criterion VARCHAR, task VARCHAR, type VARCHAR, "group" VARCHAR, weight DOUBLE,
    must_pass BOOLEAN, rule_text VARCHAR, rule_hash VARCHAR, fingerprint VARCHAR, shows VARCHAR[],
    fills VARCHAR[], needs VARCHAR[], quote_from VARCHAR, scope VARCHAR, position INTEGER,
    levels STRUCT(value VARCHAR, score DOUBLE, passes BOOLEAN, means VARCHAR)[],
    penalty BOOLEAN, tags VARCHAR[], examples STRUCT(answer VARCHAR, verdict VARCHAR, why VARCHAR)[],
    against VARCHAR
);
CREATE TABLE judges (
    judge VARCHAR, provider VARCHAR, model VARCHAR, family VARCHAR, panel BOOLEAN, identity VARCHAR,
    identity_hash VARCHAR, stopped VARCHAR, calls BIGINT, input_tokens BIGINT, output_tokens BIGINT,
    cached_tokens BIGINT, cost DOUBLE, run_calls BIGINT, run_cost DOUBLE, position INTEGER,
    rated BIGINT, unrated BIGINT, skipped BIGINT, repaired BIGINT, coverage DOUBLE, validated BOOLEAN,
    small BOOLEAN
);
CREATE TABLE runs (
    run_id VARCHAR, flow VARCHAR, started TIMESTAMP, seconds DOUBLE, samples BIGINT, rated BIGINT,
    unrated BIGINT, calls BIGINT, input_tokens BIGINT, output_tokens BIGINT, cost DOUBLE,
    exit_code INTEGER, problems VARCHAR[], scores STRUCT(model VARCHAR, score DOUBLE)[]
);
CREATE TABLE gold (
    sample_id VARCHAR, rule VARCHAR, criterion VARCHAR, rater VARCHAR, value VARCHAR, score DOUBLE,
    passed BOOLEAN, weight DOUBLE, source VARCHAR, stratum VARCHAR, stale BOOLEAN,
    after_reveal BOOLEAN, note VARCHAR, rule_hash VARCHAR, kept BOOLEAN, set_aside VARCHAR
);
CREATE TABLE tuning (
    tune BIGINT, started TIMESTAMP, variant VARCHAR, judge VARCHAR, part VARCHAR, against VARCHAR,
    n BIGINT, tasks BIGINT, unrated BIGINT, weighted BOOLEAN, accuracy DOUBLE, kappa DOUBLE, gain DOUBLE,
    gain_low DOUBLE, gain_high DOUBLE, fixed BIGINT, broken BIGINT, tried BIGINT, finding VARCHAR,
    calls BIGINT, cost DOUBLE, labelled_by VARCHAR, ties BIGINT, note VARCHAR
);
CREATE TABLE gold_reach (sample_id VARCHAR);
CREATE TABLE gold_drawn (sample_id VARCHAR);
CREATE TABLE gold_skipped (sample_id VARCHAR);
CREATE TABLE missing_judgments (sample_id VARCHAR, rule VARCHAR, judge VARCHAR);
CREATE TABLE leaderboard (
    model VARCHAR, judge VARCHAR, score DOUBLE, ci_low DOUBLE, ci_high DOUBLE, rank INTEGER,
    rank_best INTEGER, rank_worst INTEGER, coverage DOUBLE, worst_case DOUBLE, best_case DOUBLE,
    spread DOUBLE, tasks BIGINT, answers BIGINT, missing_tasks BIGINT, missing_answers BIGINT, position INTEGER
);
CREATE TABLE differences (
    judge VARCHAR, model_a VARCHAR, model_b VARCHAR, difference DOUBLE, ci_low DOUBLE,
    ci_high DOUBLE, tasks BIGINT, tie BOOLEAN, paired BOOLEAN, holds BOOLEAN
);
CREATE TABLE reliability (
    model VARCHAR, judge VARCHAR, k INTEGER, pass_all DOUBLE, pass_any DOUBLE, pass_all_best DOUBLE,
    pass_any_best DOUBLE, tasks BIGINT, unknown BIGINT
);
CREATE TABLE usage (
    model VARCHAR, measure VARCHAR, answers BIGINT, given BIGINT, total DOUBLE, mean DOUBLE, median DOUBLE, p95 DOUBLE
);
CREATE TABLE pairs (
    sample_id VARCHAR, task VARCHAR, model_a VARCHAR, model_b VARCHAR, against VARCHAR, sample_a VARCHAR,
    sample_b VARCHAR, length_a BIGINT, length_b BIGINT, identical BOOLEAN, apart VARCHAR[]
);
CREATE TABLE battles (
    criterion VARCHAR, judge VARCHAR, sample_id VARCHAR, task VARCHAR, model_a VARCHAR, model_b VARCHAR,
    score DOUBLE, shown_first DOUBLE, shown_second DOUBLE
);
CREATE TABLE arena (
    criterion VARCHAR, judge VARCHAR, model VARCHAR, rating DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    win_rate DOUBLE, win_rate_low DOUBLE, win_rate_high DOUBLE, battles BIGINT, wins BIGINT, ties BIGINT,
    losses BIGINT, equal_length DOUBLE, equal_length_low DOUBLE, equal_length_high DOUBLE, league INTEGER,
    rank INTEGER, rank_best INTEGER, rank_worst INTEGER, standing DOUBLE, unrated BIGINT, forfeits BIGINT,
    failed_answers BIGINT, coverage DOUBLE, worst_case DOUBLE, labels BIGINT, corrected DOUBLE,
    corrected_low DOUBLE, corrected_high DOUBLE, corrected_worst DOUBLE, unopposed BIGINT, void BIGINT, position INTEGER
);
CREATE TABLE matchups (
    criterion VARCHAR, judge VARCHAR, model_a VARCHAR, model_b VARCHAR, win_rate DOUBLE, win_rate_low DOUBLE,
    win_rate_high DOUBLE, battles BIGINT, wins BIGINT, ties BIGINT, losses BIGINT, tasks BIGINT,
    equal_length DOUBLE, equal_length_low DOUBLE, equal_length_high DOUBLE, longer DOUBLE, longer_wins DOUBLE,
    shown_first DOUBLE, shown_second DOUBLE, unrated BIGINT, forfeits_a BIGINT, forfeits_b BIGINT,
    worst_case DOUBLE, best_case DOUBLE, labels BIGINT, corrected DOUBLE, corrected_low DOUBLE,
    corrected_high DOUBLE, corrected_worst DOUBLE, void BIGINT
);
CREATE TABLE rank_agreement (
    rater_a VARCHAR, rater_b VARCHAR, models INTEGER, spearman DOUBLE, spearman_low DOUBLE,
    spearman_high DOUBLE, kendall DOUBLE, kendall_low DOUBLE, kendall_high DOUBLE, reason VARCHAR
);
CREATE TABLE agreement (
    criterion VARCHAR, scope VARCHAR, rater_a VARCHAR, rater_b VARCHAR, n BIGINT,
    agreement DOUBLE, agreement_low DOUBLE, agreement_high DOUBLE,
    kappa DOUBLE, kappa_low DOUBLE, kappa_high DOUBLE,
    kappa_linear DOUBLE, kappa_linear_low DOUBLE, kappa_linear_high DOUBLE,
    kappa_quadratic DOUBLE, kappa_quadratic_low DOUBLE, kappa_quadratic_high DOUBLE,
    alpha DOUBLE, alpha_low DOUBLE, alpha_high DOUBLE,
    distance DOUBLE, distance_low DOUBLE, distance_high DOUBLE,
    reason VARCHAR, levels VARCHAR[], confusion BIGINT[][],
    patterns STRUCT(a VARCHAR, b VARCHAR, n BIGINT, examples VARCHAR[])[], weighted BOOLEAN
);
CREATE TABLE validation (
    criterion VARCHAR, scope VARCHAR, judge VARCHAR, reference VARCHAR, reference_kind VARCHAR,
    n BIGINT, unanswered BIGINT, accuracy DOUBLE, accuracy_low DOUBLE, accuracy_high DOUBLE,
    baseline DOUBLE, commonest VARCHAR, balanced_accuracy DOUBLE,
    kappa DOUBLE, kappa_low DOUBLE, kappa_high DOUBLE,
    faults BIGINT, faults_caught DOUBLE, faults_caught_low DOUBLE, faults_caught_high DOUBLE,
    false_alarms DOUBLE, false_alarms_low DOUBLE, false_alarms_high DOUBLE,
    caught_by_level STRUCT(level VARCHAR, n BIGINT, caught DOUBLE, low DOUBLE, high DOUBLE)[],
    human_agreement DOUBLE, human_kappa DOUBLE, fit VARCHAR, summary VARCHAR, basis VARCHAR,
    reason VARCHAR, levels VARCHAR[], confusion BIGINT[][],
    weighted BOOLEAN, accuracy_worst DOUBLE, kappa_worst DOUBLE, faults_caught_worst DOUBLE,
    unsettled BIGINT, labels_needed BIGINT
);
CREATE TABLE validation_disputed AS FROM validation;
CREATE TABLE corrected (
    model VARCHAR, score DOUBLE, ci_low DOUBLE, ci_high DOUBLE, labels INTEGER, raw DOUBLE,
    trust DOUBLE, reason VARCHAR, worst_case DOUBLE, left_open INTEGER, pooled BOOLEAN, rank INTEGER,
    rank_best INTEGER, rank_worst INTEGER, labels_needed INTEGER
);
CREATE TABLE corrected_differences (
    model_a VARCHAR, model_b VARCHAR, difference DOUBLE, ci_low DOUBLE, ci_high DOUBLE, tie BOOLEAN
);
CREATE TABLE signed_gaps (
    judge VARCHAR, criterion VARCHAR, dimension VARCHAR, value VARCHAR, n BIGINT, answers BIGINT,
    gap DOUBLE, gap_low DOUBLE, gap_high DOUBLE, levels DOUBLE, levels_low DOUBLE, levels_high DOUBLE,
    sure BOOLEAN, drawn BOOLEAN, rules VARCHAR[]
);
CREATE TABLE self_preference (
    judge VARCHAR, family VARCHAR, against VARCHAR, answers BIGINT, gain DOUBLE, gain_low DOUBLE,
    gain_high DOUBLE, alert BOOLEAN
);
CREATE TABLE calibration (
    criterion VARCHAR, method VARCHAR, chosen BOOLEAN, labels INTEGER, balanced_accuracy DOUBLE,
    kappa DOUBLE, why VARCHAR
);
CREATE TABLE cascade (
    stage INTEGER, judge VARCHAR, asked BIGINT, decided BIGINT, saved BIGINT, saved_cost DOUBLE, why VARCHAR
);
CREATE TABLE routes (sample_id VARCHAR, rule VARCHAR, judge VARCHAR);
CREATE TABLE gates (
    gate VARCHAR, subject VARCHAR, value DOUBLE, bound DOUBLE, passed BOOLEAN, message VARCHAR, missing_tasks VARCHAR[],
    doubt VARCHAR
);
CREATE TABLE alerts (kind VARCHAR, judge VARCHAR, criterion VARCHAR, model VARCHAR, message VARCHAR);
CREATE TABLE conclusions (section VARCHAR, severity VARCHAR, kind VARCHAR, text VARCHAR, fails_run BOOLEAN);
