from detection_ops import register_checks

register_checks(lambda smoke: smoke.load("maskrcnn_benchmark.layers"))
