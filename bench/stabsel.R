# Times mboost's stability selection, and prints the CPU seconds and the chosen features as JSON.
# Rscript stabsel.R INTERFACE FILE ITERATIONS LEARNING_RATE Q PAIRS
suppressPackageStartupMessages(library(mboost))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], check.names = FALSE)
features <- setdiff(names(data), "y")
control <- boost_control(mstop = as.integer(arguments[3]), nu = as.numeric(arguments[4]))

# glmboost takes one matrix and fits only lines. mboost takes a base-learner for each feature.
model <- switch(arguments[1],
  glmboost = glmboost(as.matrix(data[features]), data$y, center = TRUE, control = control),
  mboost = mboost_fit(lapply(data[features], function(x) bols(x)), data$y, control = control)
)
set.seed(0)
seconds <- system.time(result <- stabsel(model,
  q = as.integer(arguments[5]), PFER = 1, B = as.integer(arguments[6]),
  assumption = "none", papply = lapply
))
leading <- features[order(-result$max)[1:5]]
cat(sprintf(
  '{"cpu_seconds": %.3f, "leading": ["%s"]}\n',
  seconds[["user.self"]] + seconds[["sys.self"]], paste(leading, collapse = '", "')
))
