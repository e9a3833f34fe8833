# One model over several devices of one machine; each takes a share of every batch.
defaults: [default, _self_]
devices: 2
strategy: ddp_spawn  # plain ddp would start the whole sweep again in every process
