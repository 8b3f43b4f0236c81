# mgcv's side of inference.py: Rscript inference.R TASK FOLDER [FAMILY]
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
folder <- arguments[2]
smooths <- function(data) paste0("s(", grep("^x", names(data), value = TRUE), ")")

if (arguments[1] == "time") {
  data <- read.csv(file.path(folder, "0.csv"))
  formula <- reformulate(smooths(data), "y")
  for (discrete in c(FALSE, TRUE)) {
    cat(sum(system.time(bam(formula, data = data, discrete = discrete))[1:2]), "")
  }
  quit()
}

# A line for each table: the mean width of each curve's band over the rows.
for (path in list.files(folder, full.names = TRUE)) {
  data <- read.csv(path, stringsAsFactors = TRUE)
  terms <- c(smooths(data), "kind", if ("unit" %in% names(data)) "s(unit, bs = 're')")
  data$weight <- if ("event" %in% names(data)) data$event else 1
  fit <- gam(reformulate(terms, "y"), arguments[3], data, weights = weight, method = "REML")
  errors <- predict(fit, type = "terms", se.fit = TRUE)$se.fit[, smooths(data)]
  cat(2 * qnorm(0.975) * colMeans(errors), "\n")
}
