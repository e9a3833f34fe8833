_target_: my_data.Flashes
seed: ${seed}
length: 200
count: 20000
test_count: 4000
batch_size: 100
