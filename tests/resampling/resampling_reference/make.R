# Simulates data.csv, and writes mboost's cross-validated risks and information criteria for it.
# Run it in this folder: Rscript make.R
suppressPackageStartupMessages(library(mboost))
set.seed(1)
n <- 90
data <- data.frame(a = round(runif(n), 3), b = round(runif(n), 3), c = round(runif(n), 3))
data$y <- round(sin(6 * data$a) + data$b + rnorm(n, sd = 0.5), 3)
data$count <- rpois(n, exp(0.5 * sin(6 * data$a) + 0.5 * data$b))
data$w <- sample(1:3, n, replace = TRUE)
data$fold <- sample(rep(0:2, length.out = n))
write.csv(data, "data.csv", row.names = FALSE)

kept <- c(1, 5, 20, 60)
fit <- function(target, family = Gaussian(), rows = seq_len(n), knots = 5) {
  learners <- sprintf("bbs(%s, knots = %d, df = 4)", c("a", "b", "c"), knots)
  # mboost's gMDL depends on the target's origin, and ours is that of the centred target.
  used <- transform(data[rows, ], y = y - mean(y))
  gamboost(reformulate(learners, target), used, family = family,
           control = boost_control(mstop = max(kept), nu = 0.1))
}
folds <- outer(data$fold, 0:2, "!=") * 1
values <- list()
for (case in list(list("quadratic", fit("y")), list("poisson", fit("count", Poisson())))) {
  risk <- cvrisk(case[[2]], folds = folds, grid = kept, papply = lapply)
  for (fold in 1:3) values[[paste0(case[[1]], "_fold", fold - 1)]] <- unclass(risk)[fold, ]
}
# Weights are repeated rows here, as mboost's gMDL leaves them out of one sum. With 40 knots there
# are more coefficients than rows.
repeated <- rep(seq_len(n), data$w)
models <- list(plain = fit("y"), weighted = fit("y", rows = repeated), wide = fit("y", knots = 40))
for (name in names(models)) {
  corrected <- AIC(models[[name]], method = "corrected")
  values[[paste0(name, "_df")]] <- attr(corrected, "df")[kept]
  values[[paste0(name, "_aicc")]] <- attr(corrected, "AIC")[kept]
  values[[paste0(name, "_gmdl")]] <- attr(AIC(models[[name]], method = "gMDL"), "AIC")[kept]
}
write.csv(data.frame(iteration = kept, lapply(values, signif, 9)), "mboost.csv", row.names = FALSE)
