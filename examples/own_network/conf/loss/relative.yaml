_target_: my_network.RelativeLoss
box_weight: 0.2
