# One timing of an R peer, with its defaults, by the rules of timing.py.
# Arguments: task, file, dimensions, guessing, peer.
orders <- commandArgs(TRUE)
task <- orders[1]
answers <- read.csv(orders[2])
about_persons <- grepl("^(group|weight|x[0-9])$", names(answers))
persons <- answers[about_persons]
answers <- answers[!about_persons]
covariates <- persons[startsWith(names(persons), "x")]
n_dims <- as.integer(orders[3])
guessing <- orders[4]
is_ordered <- max(answers, na.rm = TRUE) > 1
testlet_of_item <- (seq_along(answers) - 1) %/% 6 + 1
set.seed(1)

fit_mirt <- function(k = n_dims, method = "EM", ...) {
  fixed <- if (guessing == "estimate") 0.2 else as.numeric(guessing)
  type <- if (guessing == "estimate") "3PL" else "2PL"
  if (is_ordered) type <- if (task == "partial_credit") "gpcm" else "graded"
  mirt::mirt(answers, k, type, guess = fixed, method = method, verbose = FALSE, ...)
}

fit_groups <- function(...) {
  equal_items <- c(names(answers), "free_means", "free_var")
  multipleGroup(answers, n_dims, factor(persons$group), invariance = equal_items, verbose = FALSE, ...)
}

if (task == "command") {
  for (k in seq_len(n_dims)) fit_mirt(k, if (k < 3) "EM" else "MHRM")
  quit()
}

package <- strsplit(orders[5], " ")[[1]][2]
suppressMessages(library(package, character.only = TRUE))
if (task %in% c("m2", "s_x2")) fitted <- fit_mirt()
# Scoring takes as long whether or not the calibration has converged.
if (task == "new_scores") fitted <- mirt(answers[1:2000, ], n_dims, verbose = FALSE, technical = list(NCYCLES = 5))
if (task == "groups") {
  start <- fit_groups(pars = "values")
  start$est[start$group == "1" & startsWith(start$name, "COV")] <- TRUE  # "free_var" leaves out the covariance
}
work <- switch(task,
  graded = ,
  partial_credit = ,
  fit = function() fit_mirt(method = if (grepl("MH-RM", orders[5])) "MHRM" else "EM"),
  report = function() mirt(answers, 1, survey.weights = persons$weight, verbose = FALSE),
  bifactor = function() bfactor(answers, testlet_of_item, verbose = FALSE),
  groups = function() fit_groups(pars = start),
  regression = function() fit_mirt(covdata = covariates, formula = reformulate(names(covariates))),
  laplace = function() fit_mirt(SE = TRUE),
  rasch = function() mirt(answers, 1, "Rasch", verbose = FALSE),
  new_scores = function() fscores(fitted, response.pattern = answers),
  m2 = function() M2(fitted, type = if (is_ordered) "C2" else "M2*"),
  s_x2 = function() itemfit(fitted, "S_X2"),
  detect = function() conf.detect(answers, rowSums(answers), testlet_of_item, progress = FALSE),
  polychoric = function() polychoric(answers, correct = 0),
  parallel = function() fa.parallel(answers, cor = "tet", n.iter = 20, plot = FALSE),
  wlsmv = function() {
    efa(answers, nfactors = n_dims, ordered = TRUE, estimator = "WLSMV", rotation = "none", se = "none", output = "lavaan")
  }
)

estimates_of <- function(result) {
  found <- coef(result, simplify = TRUE, rotate = "none", verbose = FALSE)
  items <- if (task == "groups") found[[1]]$items else found$items
  facts <- list(loglik = extract.mirt(result, "logLik"), slopes = items[, seq_len(n_dims), drop = FALSE])
  facts$intercepts <- items[, if (is_ordered) grep("^d[1-9]", colnames(items)) else "d"]
  if (!is_ordered) facts$guessing <- items[, "g"]
  if (task == "bifactor") facts$testlet_slopes <- rowSums(items[, grep("^a", colnames(items))[-1]])
  if (task == "groups") {
    facts$person_means <- rbind(found[[1]]$means, found[[2]]$means)[persons$group + 1, , drop = FALSE]
    facts$covariances <- list(found[[1]]$cov, found[[2]]$cov)
  }
  if (task == "regression") {
    facts$person_means <- fixef(result)
    facts$covariances <- list(found$cov)
  }
  lapply(facts, unname)
}

say <- function(line) {
  cat("\n", line, "\n", sep = "")
  flush(stdout())
}

say("begun")
times <- c()
while (sum(times) < if (length(times) < 2) 5 else 1) {
  began <- Sys.time()
  capture.output(result <- suppressMessages(suppressWarnings(work())))
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  if (length(times) == 1) say("done once")
}
has_estimates <- task %in% c("fit", "graded", "partial_credit", "bifactor", "groups", "regression")
say(jsonlite::toJSON(c(list(seconds = min(times)), if (has_estimates) estimates_of(result)), auto_unbox = TRUE, digits = NA))
