_target_: my_network.PooledFilters
filters: 8
width: 65
