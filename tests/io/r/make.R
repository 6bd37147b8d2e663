# Writes the R files beside this script, with SeuratObject 5: Rscript make.R
# The count of gene g in cell c is (g * c) %% 7, which the tests compute for themselves.
library(SeuratObject)
library(Matrix)
genes <- c("ACTB", "GAPDH", "MT-CO1", "CD3E", "NKG7", "LYZ")
cells <- paste0("cell", 1:5)
dense <- outer(1:6, 1:5, function(g, c) (g * c) %% 7)
dense[4, 2] <- 0
dimnames(dense) <- list(genes, cells)
counts <- as(dense, "CsparseMatrix")
meta <- data.frame(
  type = factor(c("B", "T", NA, "γδ T", "B")), donor = c("007", NA, "007", "012", "012"),
  age = c(30L, NA, 41L, 52L, 30L), treated = c(TRUE, FALSE, NA, TRUE, TRUE), row.names = cells
)
seurat <- CreateSeuratObject(counts, meta.data = meta)
LayerData(seurat, "data") <- log1p(counts)
seurat[["ADT"]] <- CreateAssay5Object(counts = counts[1:2, ] * 50)
saveRDS(seurat, "seurat5.rds")

split_by_sample <- seurat
split_by_sample[["RNA"]] <- split(seurat[["RNA"]], f = c("a", "b", "a", "b", "b"))
saveRDS(split_by_sample, "seurat5_split.rds")

saveRDS(merge(CreateSeuratObject(counts[, 1:2]), CreateSeuratObject(counts[5:1, 3:5])), "seurat5_merged.rds")

LayerData(seurat, "counts") <- NULL
saveRDS(seurat, "seurat5_no_counts.rds")

saveRDS(counts, "sparse.rds")
saveRDS(as(t(counts), "TsparseMatrix"), "triplets.rds")
saveRDS(as.data.frame(dense), "frame.rds")
save(dense, genes, file = "workspace.rda")
saveRDS(list(a = counts, b = counts), "two.rds")

# Stand-ins with the slots of a Seurat 2 object and of a SingleCellExperiment.
setClass("seurat", representation(raw.data = "ANY", meta.data = "data.frame"))
saveRDS(new("seurat", raw.data = cbind(dropped = 1, dense), meta.data = meta), "seurat2.rds")
setClass("DataFrame", representation(rownames = "ANY", nrows = "integer", listData = "list"))
setClass("SimpleList", representation(listData = "list"))
setClass("Experiment", representation(colData = "ANY", assays = "ANY", NAMES = "ANY", elementMetadata = "ANY"))
setClass("SimpleAssays", representation(data = "SimpleList"))
saveRDS(new("Experiment",
  colData = new("DataFrame", rownames = cells, nrows = 5L, listData = as.list(meta)),
  assays = new("SimpleAssays", data = new("SimpleList", listData = list(logcounts = log1p(dense), counts = counts))),
  NAMES = genes, elementMetadata = new("DataFrame", nrows = 6L)
), "experiment.rds")
