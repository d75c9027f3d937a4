"""The measurements behind the site's figures. They are no part of the installed package.

command     scripts/benchmark, which runs the next ten
accuracy    the error of the scatter on simulated tables
adversary   the worst errors that a search finds
verdicts    false alarms and power
speed       seconds beside a peer's
scale       time and memory
interfaces  seconds for each thing that a user does
cellwise    the error with scattered wrong cells
corpus      planted errors in published tables
steadiness  the same tables under changes that should not matter
labelled    real tables with labelled anomalies
shrinkage   few rows for each column; run as python -m benchmarks.shrinkage
regression  slopes, efficiency and coverage; run as python -m benchmarks.regression
inference   intervals and the two-sample test; run as python -m benchmarks.inference
running     the command line of those two
in_time     later rows of dated series; run as python -m benchmarks.in_time
peers       other robust covariance estimators
detectors   other outlier detectors
paper       scripts/paper
gpu         scripts/gpu
"""
