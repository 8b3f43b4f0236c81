# Times one peer on one workload and prints the seconds and the final risk as JSON.
# Rscript peers.R PEER FILE ROWS LOSS N_KNOTS LEARNING_RATE ITERATIONS
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
rows <- as.integer(arguments[3])
loss <- arguments[4]
n_knots <- as.integer(arguments[5])
rate <- as.numeric(arguments[6])
iterations <- as.integer(arguments[7])

data <- as.data.frame(matrix(readBin(arguments[2], "double", file.size(arguments[2]) / 8), rows))
names(data)[ncol(data)] <- "y"
features <- setdiff(names(data), "y")
start <- switch(loss, quadratic = mean(data$y), poisson = log(mean(data$y)), binomial = qlogis(mean(data$y)))
if (loss == "binomial") data$y <- factor(data$y)

fit_compboost <- function() {
  objective <- switch(loss,
    quadratic = LossQuadratic$new(),
    binomial = LossBinomial$new(),
    poisson = LossCustom$new(
      function(y, f) exp(f) - y * f, function(y, f) exp(f) - y, function(y) matrix(log(mean(y)))
    )
  )
  boostSplines(data, "y",
    optimizer = OptimizerCoordinateDescent$new(2), loss = objective, learning_rate = rate,
    iterations = iterations, trace = 0, n_knots = n_knots, df = 4, stop_time = NULL,
    bin_root = if (peer == "compboost-binned") 2 else 0
  )
}

fit_mboost <- function() {
  family <- switch(loss, quadratic = Gaussian(), poisson = Poisson(), binomial = Binomial(type = "glm"))
  learners <- lapply(features, function(name) bbs(data[[name]], knots = n_knots, df = 4))
  mboost_fit(setNames(learners, features), data$y,
    offset = start, family = family, control = boost_control(mstop = iterations, nu = rate)
  )
}

suppressPackageStartupMessages(library(sub("-binned", "", peer), character.only = TRUE))
seconds <- system.time(capture.output(model <- if (peer == "mboost") fit_mboost() else fit_compboost()))
risk <- if (peer == "mboost") tail(risk(model), 1) / rows else tail(model$getInbagRisk(), 1)
cat(sprintf('{"seconds": %.3f, "risk": %.12g}\n', seconds[["elapsed"]], risk))
