# Writes data.csv and answers.csv. Run `Rscript make.R` in this folder.
library(survival)
set.seed(4)
n <- 240
d <- data.frame(
  arm = sample(c("control", "drug"), n, TRUE), age = round(rnorm(n, 60, 9)),
  site = sample(c("north", "south"), n, TRUE),
  weight = round(runif(n, 0.3, 3), 1), copies = sample(1:3, n, TRUE)
)
score <- -0.6 * (d$arm == "drug") + 0.05 * (d$age - 60) + 0.5 * (d$site == "south")
lived <- rexp(n, exp(score) / 20)
watched <- runif(n, 5, 50)
d$time <- ceiling(pmin(lived, watched))
d$event <- as.integer(lived < watched)
d$entry <- floor(d$time * runif(n, 0, 0.5))
d$grade <- findInterval(score + rlogis(n), c(-1, 0, 1))
write.csv(d, "data.csv", row.names = FALSE, quote = FALSE)

plain <- Surv(time, event) ~ arm + age
fits <- list(
  breslow = coxph(plain, d, ties = "breslow"),
  efron = coxph(plain, d, ties = "efron"),
  counts = coxph(plain, d, weights = copies, ties = "breslow", robust = FALSE),
  weights = coxph(plain, d, weights = weight, ties = "breslow", robust = TRUE),
  late = coxph(Surv(entry, time, event) ~ arm + age + strata(site), d,
               weights = weight, ties = "breslow", cluster = seq_len(n)),
  weibull = survreg(plain, d),
  binomial = glm(event ~ arm + age, binomial, d)
)
terms <- c("armdrug", "age")
answers <- do.call(rbind, lapply(names(fits), function(case) {
  fit <- fits[[case]]
  data.frame(case, term = c("arm", "age"), estimate = signif(coef(fit)[terms], 7),
             error = signif(sqrt(diag(vcov(fit)))[terms], 7))
}))

# Proportional odds, by direct maximisation.
risk <- function(p) {
  cuts <- c(-Inf, p[3:5], Inf)
  f <- p[1] * (d$arm == "drug") + p[2] * (d$age - 60)
  -sum(log(plogis(cuts[d$grade + 2] - f) - plogis(cuts[d$grade + 1] - f)))
}
odds <- optim(c(0, 0, -1, 0, 1), risk, method = "BFGS", hessian = TRUE,
              control = list(reltol = 1e-14, parscale = c(1, 0.1, 1, 1, 1) / 20))
answers <- rbind(answers, data.frame(
  case = "ordinal", term = c("arm", "age"), estimate = signif(odds$par[1:2], 7),
  error = signif(sqrt(diag(solve(odds$hessian)))[1:2], 7)
))
write.csv(answers, "answers.csv", row.names = FALSE, quote = FALSE)
