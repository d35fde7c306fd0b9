# Simulates scores and writes them, with pROC's figures for them, beside this script.
# Run from this folder: Rscript proc.R
suppressMessages(library(pROC))
set.seed(1)
shapes <- list(small = c(8, 12, 2), uneven = c(45, 15, 2), tied = c(30, 30, 0))
scores <- figures <- NULL
for (name in names(shapes)) {
  shape <- shapes[[name]]
  label <- rep(0:1, shape[1:2])
  signal <- rnorm(length(label)) + 1.2 * label
  first <- round(signal, shape[3])
  second <- round(signal + rnorm(length(label)), shape[3])
  curve <- function(score) roc(label, score, levels = 0:1, direction = "<")
  part <- auc(curve(first), partial.auc = c(1, 0.8), partial.auc.correct = TRUE)
  scores <- rbind(scores, data.frame(cohort = name, label, first, second))
  figures <- rbind(figures, data.frame(
    cohort = name, auc = as.numeric(auc(curve(first))), variance = var(curve(first)),
    partial_auc = as.numeric(part), z = unname(roc.test(curve(first), curve(second))$statistic),
    version = as.character(packageVersion("pROC"))
  ))
}
write.csv(scores, "simulated_scores.csv", row.names = FALSE, quote = FALSE)
write.csv(figures, "proc_figures.csv", row.names = FALSE, quote = FALSE)
