# Writes the simulated data and mboost's answers that test_mboost.py compares with.
# Run it in this folder: Rscript reference.R (needs mboost, survival and jsonlite).
suppressMessages({library(mboost); library(survival)})
set.seed(1)

n <- 170
data <- data.frame(
  a = runif(n), b = runif(n), c = rnorm(n), z = runif(n, -2, 2), hour = runif(n, 0, 24),
  g = sample(letters[1:6], n, replace = TRUE)
)
signal <- with(data, sin(5 * a) + b + 0.4 * (match(g, letters) %% 3) + 0.4 * z * a +
                 0.5 * cos(hour * pi / 12)) - 1
lifetime <- rexp(n, exp(signal))
data <- transform(
  data,
  y = signal + rnorm(n, sd = 0.3), count = rnbinom(n, size = 3, mu = exp(signal + 0.5)),
  label = rbinom(n, 1, plogis(2 * signal)), amount = rgamma(n, 3, 3 / exp(signal)),
  time = ceiling(10 * pmin(lifetime, 3)), event = as.integer(lifetime < 3 & runif(n) < 0.8),
  whole = sample(1:3, n, replace = TRUE), fractional = runif(n, 0.2, 3)
)
data[] <- lapply(data, function(column) if (is.double(column)) signif(column, 4) else column)
# New rows lie inside the training range, beyond which the two packages differ by design.
inside <- with(data, pmin(a, b) > 0.1 & pmax(a, b) < 0.9 & abs(c) < 1.5)
data$new <- as.integer(inside & cumsum(inside) <= 8)
write.csv(data, "data.csv", row.names = FALSE, quote = FALSE)
data <- read.csv("data.csv", stringsAsFactors = TRUE)
data <- transform(data, a_squared = a^2, b_squared = b^2, c_squared = c^2,
                  sine = sin(5 * a), cosine = cos(5 * a))
data[paste0("is_", levels(data$g))] <- as.data.frame(model.matrix(~ g - 1, data))
train <- data[data$new == 0, ]
new <- data[data$new == 1, ]

best_constant <- function(slope) uniroot(slope, c(-10, 10), tol = 1e-14)$root
quantile_of <- function(y, w, level) quantile(rep(y, w), level, type = 1, names = FALSE)
log_mean <- function(y, w) log(weighted.mean(y, w))
clipped <- function(r, delta) pmax(pmin(r, delta), -delta)

# Each start is the constant of least risk, which mboost's own often is not.
losses <- list(
  quadratic = list("y", Gaussian, weighted.mean),
  poisson = list("count", Poisson, log_mean),
  binomial = list("factor(label)", function() Binomial(type = "glm"),
                  function(y, w) qlogis(weighted.mean(y == "1", w))),
  absolute = list("y", Laplace, function(y, w) quantile_of(y, w, 0.5)),
  quantile = list("y", function() QuantReg(0.8), function(y, w) quantile_of(y, w, 0.8)),
  huber = list("y", function() Huber(0.5),
               function(y, w) best_constant(function(f) sum(w * clipped(y - f, 0.5)))),
  expectile = list("y", function() ExpectReg(0.8), function(y, w) {
    best_constant(function(f) sum(w * ifelse(y > f, 0.8, 0.2) * (y - f)))
  }),
  gamma = list("amount", GammaReg, log_mean),
  negative_binomial = list("count", NBinomial, log_mean),
  cox = list("Surv(time, event)", CoxPH, function(y, w) 0)
)

chain <- crossprod(diff(diag(6)))
each <- function(template, features = c("a", "b", "c")) sprintf(template, features)
learners <- list(
  spline = each("bbs(%s, knots = 8, lambda = 2)"),
  spline_df = each("bbs(%s, knots = 20, df = 4)"),
  spline_first_order = each("bbs(%s, knots = 6, degree = 1, differences = 1, lambda = 5)"),
  line = each("bols(%s)"),
  line_through_origin = each("bols(%s, intercept = FALSE)"),
  parabola = each("bols(%1$s, %1$s_squared)"),
  plane = c("bols(a, b)", "bols(c, z)"),
  dummies = c("bols(a)", each("bols(is_%s, intercept = FALSE)", letters[1:6])),
  ridge = c("bols(a)", "brandom(g, lambda = 10)"),
  ridge_df = c("bols(a)", "brandom(g, df = 3)"),
  cyclic = c("bols(a)",
             "bbs(hour, knots = 8, lambda = 2, cyclic = TRUE, boundary.knots = c(0, 24))"),
  monotone = c("bmono(a, constraint = 'decreasing', knots = 8, lambda = 2)",
               "bmono(b, constraint = 'increasing', knots = 8, lambda = 2)"),
  by_number = c("bols(a)", "bbs(a, by = z, knots = 8, df = 4)"),
  by_factor = c("bols(a)", "bbs(a, knots = 4, lambda = 2) %X% brandom(g, lambda = 0)"),
  tensor = c("bspatial(a, b, knots = 5, lambda = 2)", "bspatial(b, z, knots = 5, lambda = 2)"),
  tensor_df = c("bspatial(a, b, knots = 5, df = 6)", "bspatial(b, z, knots = 5, df = 6)"),
  tensor_factor = c("bols(a)", "bbs(a, knots = 4, lambda = 2) %X% brandom(g, lambda = 2)"),
  markov_field = c("bols(a)", "buser(model.matrix(~ g - 1, train), chain, df = 3)"),
  design = c("bols(b)", "bols(sine, cosine, intercept = FALSE, lambda = 3)")
)

answer <- function(loss, learner, weights) {
  target <- losses[[loss]][[1]]
  w <- if (weights == "none") rep(1, nrow(train)) else train[[weights]]
  start <- losses[[loss]][[3]](eval(str2lang(target), train), w)
  formula <- as.formula(paste(target, "~", paste(learners[[learner]], collapse = " + ")))
  model <- mboost(formula, data = train, weights = w, family = losses[[loss]][[2]](),
                  offset = start, control = boost_control(mstop = 40, nu = 0.1))
  prediction <- if (learner == "markov_field") {
    # buser cannot predict new data, but its coefficients are the levels' effects.
    start + coef(model)[[1]][1] + coef(model)[[1]][2] * new$a + coef(model)[[2]][new$g]
  } else {
    predict(model, new)
  }
  list(loss = loss, learner = learner, weights = weights, selected = selected(model),
       risk = risk(model)[c(2, 11, 41)] / sum(model$`(weights)`),
       prediction = as.vector(prediction))
}

cases <- rbind(
  expand.grid(loss = names(losses), learner = "spline", weights = c("none", "whole")),
  expand.grid(loss = "quadratic", learner = names(learners)[-1], weights = c("none", "whole")),
  expand.grid(loss = c("quadratic", "poisson"), learner = "spline", weights = "fractional")
)
answers <- apply(cases, 1, function(case) {
  jsonlite::toJSON(answer(case[["loss"]], case[["learner"]], case[["weights"]]),
                   auto_unbox = TRUE, digits = I(12))
})
writeLines(answers, "answers.jsonl")
