# EAP scores by R mirt, from nothing but the file that write_parameters wrote.
# Arguments: that file, the scored answers with a column of groups, the name of that column, and the file to write.
suppressMessages(library(mirt))
orders <- commandArgs(TRUE)
read <- function(path) read.csv(path, check.names = FALSE, fileEncoding = "UTF-8-BOM")
items <- read(orders[1])
persons <- read(orders[2])

scales <- lapply(strsplit(items$categories, " | ", fixed = TRUE), as.numeric)
answers <- mapply(function(item, scale) match(persons[[item]], scale) - 1, items$item, scales)
slopes <- as.matrix(items[grep("^slopes_[0-9]+$", names(items))])
broad <- seq_len(ncol(slopes))
# Each testlet is one more dimension: standard normal, and independent of the rest.
for (name in setdiff(items$testlet, "")) slopes <- cbind(slopes, items$testlet_slopes * (items$testlet == name))
intercepts <- as.matrix(items[grep("^intercepts(_[0-9]+)?$", names(items))])

types <- c(logistic = "3PL", graded = "graded", partial_credit = "gpcm")[items$model]
build <- function(...) mirt(answers, ncol(slopes), types, verbose = FALSE, ...)
values <- build(pars = "values")
for (item in seq_len(nrow(items))) {
  steps <- na.omit(intercepts[item, ])
  own <- setNames(slopes[item, ], paste0("a", seq_len(ncol(slopes))))
  if (types[item] == "3PL") own <- c(own, d = steps[[1]], g = items$guessing[item])
  if (types[item] != "3PL") own <- c(own, setNames(steps, paste0("d", seq_along(steps))))
  rows <- which(values$item == items$item[item] & values$name %in% names(own))
  values$value[rows] <- own[values$name[rows]]
}
values$est <- FALSE
model <- build(pars = values, TOL = NaN)

scores <- matrix(NA, nrow(answers), 2 * length(broad))
for (group in unique(persons[[orders[3]]])) {
  figure <- function(...) items[[sprintf("%s[%s]", paste(..., sep = "_"), group)]][1]
  mean <- numeric(ncol(slopes))
  covariance <- diag(ncol(slopes))
  for (k in broad) {
    mean[k] <- figure("mean", k)
    for (m in seq_len(k)) covariance[k, m] <- covariance[m, k] <- figure("covariance", m, k)
  }
  rows <- persons[[orders[3]]] == group
  found <- fscores(model, response.pattern = answers[rows, ], mean = mean, cov = covariance, rotate = "none",
                   quadpts = 45, theta_lim = c(-7, 7))
  scores[rows, ] <- found[, c(paste0("F", broad), paste0("SE_F", broad))]
}
write.csv(scores, orders[4], row.names = FALSE)
