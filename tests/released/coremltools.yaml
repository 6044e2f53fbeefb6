config_type: OpPalettizerConfig
global_config: {mode: kmeans, nbits: 6, weight_threshold: 200}
op_type_configs: {linear: null}
