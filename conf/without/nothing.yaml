# @package _global_
# The ablation's reference.
