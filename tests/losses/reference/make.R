# Writes data.csv and answers.csv. Run it in this folder; it needs survival and MASS.
library(survival)
set.seed(11)
n <- 160
d <- data.frame(a = round(rnorm(n), 3), b = round(runif(n, -2, 2), 3), site = sample(c("n", "s", "w"), n, TRUE))
life <- rweibull(n, 1.5, exp(2 - 0.5 * d$a + 0.3 * d$b + 0.5 * (d$site == "s")))
leaving <- rexp(n, 1 / 25)
d$time <- ceiling(pmin(life, leaving))
d$event <- as.integer(life <= leaving)
d$entry <- floor(d$time * runif(n) * rbinom(n, 1, 0.6))
d$grade <- findInterval(0.8 * d$a - 0.5 * d$b + rlogis(n), c(-1.5, 0, 0.7))
d$w <- round(runif(n, 0.5, 1.5), 2)
d$trials <- sample(1:12, n, TRUE)
d$share <- rbinom(n, d$trials, plogis(0.3 + 0.7 * d$a - 0.4 * d$b)) / d$trials
write.csv(d, "data.csv", row.names = FALSE)

answers <- NULL
keep <- function(case, values) answers <<- rbind(answers, data.frame(case, name = names(values), value = values))
new <- data.frame(a = 0.5, b = -1, site = "s")
for (ties in c("breslow", "efron")) for (entry in c("", "entry,")) for (strata in c("", "+strata(site)")) {
  formula <- as.formula(paste0("Surv(", entry, "time, event) ~ a + b", strata))
  fit <- coxph(formula, d, weights = w, ties = ties, robust = FALSE, control = coxph.control(eps = 1e-11))
  curve <- summary(survfit(fit, new), times = c(3, 9))$surv
  keep(paste("cox", ties, entry != "", strata != ""), c(coef(fit), s3 = curve[1], s9 = curve[2]))
}
for (family in c("weibull", "lognormal", "loglogistic")) {
  fit <- survreg(Surv(time, event) ~ a + b, d, weights = w, dist = family)
  survival <- 1 - psurvreg(c(3, 9), predict(fit, new, type = "lp"), fit$scale, family)
  keep(family, c(coef(fit)[-1], scale = fit$scale, risk = -fit$loglik[2] / sum(d$w), s3 = survival[1], s9 = survival[2]))
}
fit <- suppressWarnings(MASS::polr(factor(grade) ~ a + b, d, weights = w, control = list(reltol = 1e-15)))
keep("ordinal", c(coef(fit), setNames(predict(fit, new, type = "probs"), paste0("p", 0:3))))
keep("shares", coef(glm(share ~ a + b, binomial, d, weights = trials))[-1])
write.csv(answers, "answers.csv", row.names = FALSE)
