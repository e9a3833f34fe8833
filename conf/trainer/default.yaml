# Arguments of Lightning's Trainer; add others with +trainer.NAME=VALUE.
max_epochs: 200  # the paper's recipe ends by optim.patience
accelerator: auto
devices: 1
precision: auto  # bf16-mixed where the hardware has it, else 32-true
deterministic: warn
enable_progress_bar: true
fast_dev_run: null  # true, or a number of batches: only check that it trains, and keep no run
