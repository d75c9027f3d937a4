"""The measurements behind the site's figures. They are no part of the installed package.

command     scripts/benchmark, which runs the next eight
accuracy    the error of the scatter on simulated tables
verdicts    false alarms and power
scale       time and memory
interfaces  seconds for each thing that a user does
cellwise    the error with scattered wrong cells
corpus      planted errors in published tables
steadiness  the same tables under changes that should not matter
labelled    real tables with labelled anomalies
peers       other robust covariance estimators
detectors   other outlier detectors
paper       scripts/paper
gpu         scripts/gpu
"""
