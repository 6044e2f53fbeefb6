version: 1
all: {palettize: 6, palette: kmeans, group_size: 8, weight_threshold: 200, fp16: true, decompress: true}
by_type:
  linear: {palettize: none, weights: int4, granularity: block, block_size: 16, prune: "1:4", prune_block: 1, prune_axis: input}
