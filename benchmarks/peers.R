# One timing of an R peer, with its defaults. Arguments: task, file, dimensions, guessing, peer.
orders <- commandArgs(TRUE)
task <- sub("no_priors", "fit", orders[1])  # mirt has none
answers <- read.csv(orders[2])
n_dims <- as.integer(orders[3])
guessing <- orders[4]
set.seed(1)

fit_mirt <- function(k, method, ...) {
  fixed <- if (guessing == "estimate") 0.2 else as.numeric(guessing)
  type <- if (guessing == "estimate") "3PL" else "2PL"
  if (max(answers, na.rm = TRUE) > 1) type <- if (task == "partial_credit") "gpcm" else "graded"
  mirt::mirt(answers, k, type, guess = fixed, method = method, verbose = FALSE, ...)
}

if (task == "command") {
  for (k in seq_len(n_dims)) fit_mirt(k, if (k < 3) "EM" else "MHRM")
  quit()
}

package <- strsplit(orders[5], " ")[[1]][2]
suppressMessages(library(package, character.only = TRUE))
if (task %in% c("scores", "m2", "s_x2")) fitted <- fit_mirt(n_dims, "EM")
if (task == "new_scores") fitted <- mirt(answers[1:2000, ], n_dims, verbose = FALSE)
if (task == "oblimin") loadings <- psych::fa(cor(answers), n_dims, rotate = "none")$loadings
pattern <- diag(n_dims)[(seq_along(answers) - 1) %% n_dims + 1, , drop = FALSE]
by_lavaan <- function(estimator) {
  efa(answers, nfactors = n_dims, ordered = TRUE, estimator = estimator, rotation = "none", se = "none", output = "lavaan")
}
work <- switch(task,
  graded = ,
  partial_credit = ,
  fit = function() fit_mirt(n_dims, if (grepl("MH-RM", orders[5])) "MHRM" else "EM"),
  bifactor = function() bfactor(answers, (seq_along(answers) - 1) %/% 6 + 1, verbose = FALSE),
  polychoric = function() polychoric(answers, correct = 0),
  laplace = function() fit_mirt(n_dims, "EM", SE = TRUE),
  rasch = function() mirt(answers, 1, "Rasch", verbose = FALSE),
  confirmatory = function() mirt(answers, mirt.model(pattern, COV = 1 - diag(n_dims) > 0), verbose = FALSE),
  scores = function() fscores(fitted, full.scores.SE = TRUE),
  new_scores = function() fscores(fitted, response.pattern = answers),
  m2 = function() M2(fitted, type = if (max(answers) > 1) "C2" else "M2*"),
  s_x2 = function() itemfit(fitted, "S_X2"),
  detect = function() conf.detect(answers, rowSums(answers), (seq_along(answers) - 1) %/% 6, progress = FALSE),
  tetrachoric = function() tetrachoric(answers, correct = 0),
  parallel = function() fa.parallel(answers, cor = "tet", n.iter = 20, plot = FALSE),
  minres = function() fa(answers, n_dims, cor = "tet", rotate = "none", scores = "none"),
  oblimin = function() oblimin(loadings, randomStarts = 12),
  noharm = function() noharm.sirt(answers, dimensions = n_dims),
  wls = function() by_lavaan("WLS"),
  wlsmv = function() by_lavaan("WLSMV")
)

times <- c()
while (sum(times) < if (length(times) < 5) 3 else 0.2) {
  began <- Sys.time()
  capture.output(result <- suppressMessages(suppressWarnings(work())))
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
}
facts <- list(seconds = min(times))
if (task %in% c("fit", "graded", "partial_credit", "bifactor")) {
  items <- coef(result, simplify = TRUE, rotate = "none", verbose = FALSE)$items
  facts$loglik <- extract.mirt(result, "logLik")
  facts$slopes <- unname(items[, seq_len(n_dims), drop = FALSE])
  if (task %in% c("graded", "partial_credit")) {
    facts$intercepts <- unname(items[, grep("^d[1-9]", colnames(items))])
  } else {
    facts$intercepts <- unname(items[, "d"])
    facts$guessing <- unname(items[, "g"])
  }
  if (task == "bifactor") facts$testlet_slopes <- unname(rowSums(items[, grep("^a", colnames(items))[-1]]))
}
cat("\n", jsonlite::toJSON(facts, auto_unbox = TRUE, digits = NA), "\n")
